import { Messagebox } from "./client.ts";
import { type EnrollOptions, enrollOver } from "./enrollment.ts";
import type { EnrollResponse } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import type { Link } from "./link.ts";
import type { ConnectOptions } from "./rpc.ts";
import { type WebProtocol, webLink } from "./web-link.ts";

export { indexedDbStorage } from "./device/indexed-db-storage.ts";
export * from "./public.ts";

export interface LinkOptions {
  /** Default: `grpc-web`. Either way `url` names the HTTP port. */
  protocol?: WebProtocol;
}

/** Returns at once. The connection is made by the first call, and made again whenever it is lost. */
export function connect(options: ConnectOptions & LinkOptions): Messagebox {
  return new Messagebox(options, linkFor(options));
}

/** Trades an enrolment code for an identity under `key`. Safe to repeat. */
export function enroll(options: EnrollOptions & LinkOptions): Promise<EnrollResponse> {
  return enrollOver(options, linkFor(options));
}

function linkFor({ protocol = "grpc-web" }: LinkOptions): (url: URL) => Link {
  return (url) => webLink(url, protocol);
}
