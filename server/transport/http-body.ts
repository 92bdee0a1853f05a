import type { IncomingMessage } from "node:http";
import { type Compression, compressedFlag } from "@connectrpc/connect/protocol";
import { invalid } from "../base/refusal.ts";
import { checkLimit, type LimitName, limits } from "../mailbox/limits.ts";
import type { Place } from "../rpc/admission.ts";
import { clientLeft } from "../rpc/gateway.ts";
import { fromText } from "./grpc-web-text.ts";
import { envelopeHeadBytes, type Protocol } from "./http-protocols.ts";

/** Reads the one message of a gRPC-web or Connect request, unpacked but not decoded. */
export async function readBody(
  request: IncomingMessage,
  { isText, ending }: Protocol,
  compression: Compression | null,
  limit: LimitName,
  place: Place | undefined,
): Promise<Uint8Array> {
  const headBytes = ending ? envelopeHeadBytes : 0;
  const checkSize = (bytes: number): void =>
    checkLimit("bytes in the request", (isText ? Math.floor(bytes / 4) * 3 : bytes) - headBytes, limit);

  checkSize(Number(request.headers["content-length"] ?? 0));
  const received = await collect(request, (size, added) => {
    checkSize(size);
    place?.grow(added);
  });
  const body = isText ? fromText(received) : received;
  const isPacked = ending ? flagsOf(body) === compressedFlag : compression !== null;
  const sent = body.subarray(headBytes);
  if (!isPacked) return sent;
  if (!compression) throw invalid("the message is compressed, and no header says how");
  return compression.decompress(sent, limits[limit]);
}

function flagsOf(body: Buffer): number {
  const isWhole = body.length >= envelopeHeadBytes && body.readUInt32BE(1) === body.length - envelopeHeadBytes;
  if (!isWhole || body.readUInt8() > compressedFlag) {
    throw invalid("the body must be one message, in an envelope that gives its length");
  }
  return body.readUInt8();
}

/** Fails as soon as `check` throws. It leaves no listener, which would keep the chunks for as long as a stream lasts. */
function collect(request: IncomingMessage, check: (size: number, added: number) => void): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const chunks: Buffer[] = [];
    let size = 0;
    const stop = () => request.off("data", onData).off("end", onEnd).off("close", onClose);
    const onData = (chunk: Buffer): void => {
      size += chunk.length;
      try {
        check(size, chunk.length);
        chunks.push(chunk);
      } catch (error) {
        stop().pause();
        reject(error);
      }
    };
    const onEnd = (): void => {
      stop();
      resolve(Buffer.concat(chunks, size));
    };
    const onClose = (): void => {
      stop();
      reject(clientLeft);
    };
    request.on("data", onData).on("end", onEnd).on("close", onClose);
    // The client may have left while its key was being checked.
    if (request.destroyed || request.aborted) onClose();
  });
}
