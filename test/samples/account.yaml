account:
  createTopicsOnPost: true
  feedSettings:
    lifetime: 14d
sites:
  - name: lyon
  - name: Orléans
endpoints:
  - name: scanner-7
    kind: device
    site: lyon
    feedSettings:
      ordering: by-group
  - name: wms
    kind: backend
    site: lyon
    grants:
      - topic: picks
        read: true
    manageTopics: true
topics:
  - name: lyon/Route 123
    direction: to-device
    settings:
      lifetime: 12h
      readers:
        - scanner-7
  - name: picks
    direction: to-backend
    settings:
      lease: 90s
      maxFailures: 5
      requiredHeaders:
        - job
      ordering: by-sender
subscriptions:
  - endpoint: wms
    subscriptions:
      - type: price
        tags:
          - north
routes:
  - name: chat
    sender:
      site: lyon
    receiver:
      endpoint: scanner-7
    type: chat
listeners:
  - name: erp
    url: http://127.0.0.1:9/picks
    topic: picks
    packager: xml
    batchSize: 20
    sending: false
