# From the repository's root: docker build --file deploy/Dockerfile --tag messagebox .

FROM node:24-slim AS manifests
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
COPY sdk/package.json sdk/

FROM manifests AS dependencies
RUN npm ci --omit=dev --workspaces=false --ignore-scripts --no-audit --no-fund

FROM manifests AS build
# Without scripts, since "prepare" would build before the sources are here.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY sdk sdk
COPY server server
RUN npm run build && chmod +x dist/server/cli/main.js

FROM node:24-slim
WORKDIR /app
COPY package.json ./
COPY --from=dependencies /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/server/cli/main.js /usr/local/bin/messagebox
# The image's user "node", by number so that Kubernetes can tell that it is not root.
USER 1000:1000
# Every address of the container. What reaches it is decided where its ports are published.
ENV NODE_ENV=production MESSAGEBOX_HOST=0.0.0.0 MESSAGEBOX_HTTP_PORT=8470
EXPOSE 8470 8471
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:' + process.env.MESSAGEBOX_HTTP_PORT + '/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["messagebox"]
CMD ["serve"]
