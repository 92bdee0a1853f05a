# One server on a replica set of one member. See docs/deployment.md.
name: messagebox

services:
  server:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      MESSAGEBOX_MONGODB_URI: mongodb://messagebox:${MONGODB_PASSWORD}@mongodb/messagebox?replicaSet=messagebox&authSource=admin
    ports:
      - 127.0.0.1:8470:8470
      - 127.0.0.1:8471:8471
    networks: [default, database]
    depends_on:
      mongodb:
        condition: service_healthy
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    # A server waits up to 10 seconds for the calls under way.
    stop_grace_period: 20s
    restart: unless-stopped

  mongodb:
    image: mongo:8
    hostname: mongodb
    environment:
      MONGO_INITDB_ROOT_USERNAME: messagebox
      MONGO_INITDB_ROOT_PASSWORD: ${MONGODB_PASSWORD:?put a password of letters and digits in deploy/.env}
    # A replica set with passwords needs a key file. A lone member shares it with nobody, so each start makes one.
    entrypoint:
      - bash
      - -ec
      - |
        install --mode 400 --owner mongodb <(head -c 48 /dev/urandom | base64) /etc/mongodb.key
        exec docker-entrypoint.sh mongod --replSet messagebox --keyFile /etc/mongodb.key --bind_ip_all
    # Makes the replica set if there is none, and passes once it has a primary. It calls the host by name, because
    # the image first runs a temporary mongod on loopback.
    healthcheck:
      test:
        - CMD
        - mongosh
        - --quiet
        - mongodb://mongodb:27017/admin?directConnection=true
        - --eval
        - |
          db.auth(process.env.MONGO_INITDB_ROOT_USERNAME, process.env.MONGO_INITDB_ROOT_PASSWORD);
          if (!db.hello().setName) rs.initiate({ _id: "messagebox", members: [{ _id: 0, host: "mongodb:27017" }] });
          quit(db.hello().isWritablePrimary ? 0 : 1);
      interval: 10s
      timeout: 10s
      start_period: 2m
    volumes:
      - data:/data/db
    networks: [database]
    ulimits:
      nofile: 64000
    stop_grace_period: 1m
    restart: unless-stopped

networks:
  database:
    internal: true

volumes:
  data:
