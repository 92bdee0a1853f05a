import { type DescMethod, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { findTrailerError } from "@connectrpc/connect/protocol-grpc";
import { Client, credentials, Metadata, type ServiceError } from "@grpc/grpc-js";
import type { Link, LinkCall } from "./link.ts";

export interface GrpcTls {
  /** PEM certificates to trust in place of the usual ones. */
  ca: string | Uint8Array;
}

/** grpc-js rather than Connect's HTTP/2 client, which is slower and can hang. */
export function grpcLink(url: URL, tls: GrpcTls | undefined): Link {
  const isSecure = url.protocol === "https:";
  const client = new Client(
    `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`,
    isSecure ? credentials.createSsl(tls && Buffer.from(tls.ca)) : credentials.createInsecure(),
    {
      // The SDK's own retries set the pace.
      "grpc.initial_reconnect_backoff_ms": 100,
      "grpc.max_reconnect_backoff_ms": 2000,
      "grpc.enable_retries": 0,
      // Or a connection that died silently would be used again by every retry.
      "grpc.keepalive_time_ms": 30_000,
      "grpc.keepalive_timeout_ms": 20_000,
      "grpc.enable_channelz": 0,
      "grpc.use_local_subchannel_pool": 1,
      "grpc.max_receive_message_length": 16 * 1024 * 1024,
      "grpc-node.flow_control_window": 4 * 1024 * 1024,
    },
  );
  return {
    unary: (method, request, call) =>
      new Promise((resolve, reject) => {
        const options = { deadline: Date.now() + (call.timeoutMs ?? Infinity) };
        const sent = client.makeUnaryRequest(...wire(method, request, call), options, (error, reply) => {
          forget();
          if (error) reject(toConnectError(error));
          else resolve(reply as Message);
        });
        const forget = cancelOn(call.signal, sent);
      }),

    async *stream(method, request, call) {
      const frames = client.makeServerStreamRequest(...wire(method, request, call));
      // Cancelling makes it emit an error, possibly after the loop below has stopped listening.
      frames.on("error", () => {});
      const forget = cancelOn(call.signal, frames);
      try {
        yield* frames;
      } catch (error) {
        throw toConnectError(error as ServiceError);
      } finally {
        forget();
        frames.cancel();
      }
    },

    close: () => client.close(),
  };
}

function wire(method: DescMethod, request: Message, { headers }: LinkCall) {
  const metadata = new Metadata();
  for (const [name, value] of Object.entries(headers)) metadata.set(name, value);
  const { buffer, byteOffset, byteLength } = serialize(method, request);
  return [
    `/${method.parent.typeName}/${method.name}`,
    (bytes: Buffer) => bytes,
    (bytes: Buffer) => fromBinary(method.output, new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)),
    Buffer.from(buffer, byteOffset, byteLength),
    metadata,
  ] as const;
}

/** Fails in the words of Connect's transports, so that the SDK can tell it from an outage. */
function serialize(method: DescMethod, request: Message): Uint8Array {
  try {
    return toBinary(method.input, request);
  } catch (error) {
    throw new ConnectError(`serialize binary: ${ConnectError.from(error).rawMessage}`);
  }
}

function cancelOn(signal: AbortSignal | undefined, call: { cancel(): void }): () => void {
  const cancel = (): void => call.cancel();
  signal?.addEventListener("abort", cancel);
  return () => signal?.removeEventListener("abort", cancel);
}

function toConnectError({ code, details, metadata }: ServiceError): ConnectError {
  const [status] = metadata?.get("grpc-status-details-bin") ?? [];
  const detailed = status && findTrailerError(new Headers({ "grpc-status-details-bin": status.toString("base64") }));
  if (detailed) return detailed;
  // What an HTTP/1 server's answer looks like to a gRPC client.
  const hint = details?.includes("Protocol error") ? " (is this the HTTP port? gRPC's is 8471 by default)" : "";
  return new ConnectError(details + hint, (code as number) ?? Code.Unknown);
}
