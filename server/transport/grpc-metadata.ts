import { setTrailerStatus } from "@connectrpc/connect/protocol-grpc";
import { Metadata, type StatusObject } from "@grpc/grpc-js";
import { toConnectError } from "../rpc/errors.ts";

const detailsHeader = "grpc-status-details-bin";

export function textOf(metadata: Metadata, name: string): string | undefined {
  return metadata.get(name)[0]?.toString();
}

export function toStatus(error: unknown): StatusObject {
  const failure = toConnectError(error);
  const metadata = new Metadata();
  const details = setTrailerStatus(new Headers(), failure).get(detailsHeader);
  if (details) metadata.set(detailsHeader, Buffer.from(details, "base64"));
  return { code: failure.code as number, details: failure.rawMessage, metadata };
}
