import { createServer, type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import { createSecureServer, type Http2Session } from "node:http2";
import { cors as connectCors } from "@connectrpc/connect";
import cors from "cors";
import type { Log } from "../base/log.ts";
import { appVersionHeader, correlationHeader, type Gateway } from "../rpc/gateway.ts";
import { httpRoutes } from "./http-calls.ts";
import { type Listening, type ListenOptions, listen } from "./listening.ts";
import { servePanel } from "./panel-files.ts";
import { defaultPatience } from "./patience.ts";

export interface HttpOptions extends ListenOptions {
  readonly corsOrigins: readonly string[];
}

/** Longer than a load balancer's idle time-out, or it would send calls down a closing connection. */
const keepAliveMs = 75_000;

/** Serves gRPC-web, Connect, the health checks and the panel. With TLS it speaks HTTP/2 as well, as browsers require. */
export function startHttpServer(gateway: Gateway, log: Log, options: HttpOptions): Promise<Listening> {
  const routes = httpRoutes(gateway, log);
  const allowOrigins = cors({
    origin: options.corsOrigins.includes("*") ? "*" : [...options.corsOrigins],
    methods: ["POST"],
    allowedHeaders: [
      ...connectCors.allowedHeaders,
      "Authorization",
      appVersionHeader,
      correlationHeader,
      "traceparent",
      "tracestate",
    ],
    exposedHeaders: [...connectCors.exposedHeaders, correlationHeader],
    maxAge: 7200,
  });

  function handle(request: IncomingMessage, response: ServerResponse): void {
    const path = request.url?.split("?", 1)[0] ?? "";
    const route = routes.get(path);
    if (route) allowOrigins(request, response, () => route(request, response));
    else if (path === "/healthz") answer(response, 200, "ok");
    else if (path !== "/readyz") servePanel(request, response, (status) => refuse(response, status));
    else if (gateway.isReady) answer(response, 200, "ready");
    else answer(response, 503, "not ready: the server is stopping, or cannot reach its database");
  }

  const server = options.tls
    ? createSecureServer({
        ...options.tls,
        allowHTTP1: true,
        maxSessionMemory: 64,
        settings: { initialWindowSize: 1024 * 1024 },
      })
    : createServer();
  Object.assign(server, {
    keepAliveTimeout: keepAliveMs,
    requestTimeout: (options.patience ?? defaultPatience).requestMs,
  });
  server.on("request", handle);
  const sessions = new Set<Http2Session>();
  server.on("session", (session: Http2Session) => {
    sessions.add(session);
    session.once("close", () => sessions.delete(session));
  });
  return listen(server, options, "--http-port", () => {
    for (const session of sessions) session.close();
    if ("closeIdleConnections" in server) server.closeIdleConnections();
  });
}

function refuse(response: ServerResponse, status: number): void {
  const hint = status === 404 ? " Calls are at /messagebox.v1.SERVICE/METHOD, and the panel is at /." : "";
  answer(response, status, `${STATUS_CODES[status]}.${hint}`);
}

function answer(response: ServerResponse, status: number, text: string): void {
  response.writeHead(status, { "content-type": "text/plain; charset=utf-8" }).end(`${text}\n`);
}
