import { createServer } from "node:http";
import type { Registry } from "prom-client";
import { type Listening, listen } from "./listening.ts";

/** On a port of its own, so that whatever opens the calls to the world does not open this. */
export function startMetricsServer(
  registry: Registry,
  { host, port }: { host: string; port: number },
): Promise<Listening> {
  const server = createServer(async (request, response) => {
    if (request.url?.split("?", 1)[0] !== "/metrics")
      return void response.writeHead(404).end("Metrics are at /metrics.\n");
    const text = await registry.metrics();
    response.writeHead(200, { "content-type": registry.contentType }).end(text);
  });
  return listen(server, { host, port, tls: undefined }, "--metrics-port", () => server.closeIdleConnections());
}
