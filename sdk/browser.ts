import { Messagebox } from "./client.ts";
import type { ConnectOptions } from "./rpc.ts";
import { type WebProtocol, webLink } from "./web-link.ts";

export * from "./public.ts";

export interface BrowserConnectOptions extends ConnectOptions {
  /** Default: `grpc-web`. Either way `url` names the HTTP port. */
  protocol?: WebProtocol;
}

/** Returns at once. The connection is made by the first call, and made again whenever it is lost. */
export function connect(options: BrowserConnectOptions): Messagebox {
  return new Messagebox(options, (url) => webLink(url, options.protocol ?? "grpc-web"));
}
