import type { IncomingMessage, ServerResponse } from "node:http";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import compression from "compression";
import serveStatic from "serve-static";

type Middleware = (request: IncomingMessage, response: ServerResponse, next: () => void) => void;

const folder = join(dirname(createRequire(import.meta.url).resolve("messagebox/package.json")), "dist", "panel");

/** The pages hold a key and show what devices wrote, so they run only their own files and talk only to this server. */
const contentSecurityPolicy = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join("; ");

const securityHeaders = {
  "content-security-policy": contentSecurityPolicy,
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
  "x-frame-options": "DENY",
};

const compress = compression() as Middleware;

const sendFile = serveStatic(folder, {
  acceptRanges: false,
  redirect: false,
  setHeaders(response, file) {
    for (const [name, value] of Object.entries(securityHeaders)) response.setHeader(name, value);
    // Every other file has a hash of its content in its name.
    response.setHeader("cache-control", file.endsWith(".html") ? "no-cache" : "public, max-age=31536000, immutable");
  },
});

/** Sends a file of the built panel, or calls `refuse` with the status to answer. */
export function servePanel(request: IncomingMessage, response: ServerResponse, refuse: (status: number) => void): void {
  try {
    compress(request, response, () => sendFile(request, response, (error) => refuse(error?.status ?? 404)));
  } catch {
    // The library throws on a URL that it cannot parse, which would end the process.
    refuse(400);
  }
}
