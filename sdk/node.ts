import { Messagebox } from "./client.ts";
import { type EnrollOptions, enrollOver } from "./enrollment.ts";
import type { EnrollResponse } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import { type GrpcTls, grpcLink } from "./grpc-link.ts";
import type { Link } from "./link.ts";
import type { ConnectOptions } from "./rpc.ts";
import { type WebProtocol, webLink } from "./web-link.ts";

export { fileStorage } from "./node/file-storage.ts";
export * from "./public.ts";

export interface LinkOptions {
  /** Default: `grpc`, for which `url` names the gRPC port. The others use the HTTP port. */
  protocol?: "grpc" | WebProtocol;
  /** For `grpc` over `https` with a private certificate authority. */
  tls?: GrpcTls;
}

/** Returns at once. The connection is made by the first call, and made again whenever it is lost. */
export function connect(options: ConnectOptions & LinkOptions): Messagebox {
  return new Messagebox(options, linkFor(options));
}

/** Trades an enrolment code for an identity under `key`. Safe to repeat. */
export function enroll(options: EnrollOptions & LinkOptions): Promise<EnrollResponse> {
  return enrollOver(options, linkFor(options));
}

function linkFor({ protocol = "grpc", tls }: LinkOptions): (url: URL) => Link {
  return (url) => (protocol === "grpc" ? grpcLink(url, tls) : webLink(url, protocol, abortableFetch));
}

/** Node's fetch forgets its signal once it has collected the request, and the stream could then never be stopped. */
const abortableFetch: typeof fetch = async (url, init) => {
  const response = await fetch(url, init);
  return new Response(
    response.body?.pipeThrough(new TransformStream(), { signal: init?.signal ?? undefined }),
    response,
  );
};
