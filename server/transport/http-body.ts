import { isUtf8 } from "node:buffer";
import type { IncomingMessage } from "node:http";
import type { DescMessage } from "@bufbuild/protobuf";
import { compressionGzip } from "@connectrpc/connect-node";
import { invalid } from "../base/refusal.ts";
import { checkLimit, type LimitName, limits } from "../mailbox/limits.ts";
import type { Place } from "../rpc/admission.ts";
import { checkFieldCount } from "./field-count.ts";
import { fromText, isTextType } from "./grpc-web-text.ts";

/** A flag that says whether the message is compressed, and its length. */
const envelopeBytes = 5;

/** Reads the body of a gRPC-web or Connect call, and makes the checks that must come before Connect decodes it. */
export async function readBody(
  request: IncomingMessage,
  schema: DescMessage,
  limit: LimitName,
  place: Place | undefined,
): Promise<{ body: Buffer; unpackedBytes: number }> {
  const type = request.headers["content-type"]?.toLowerCase() ?? "";
  const headBytes = /^application\/(grpc|connect)/.test(type) ? envelopeBytes : 0;
  const isText = isTextType(type);
  const checkSize = (bytes: number): void =>
    checkLimit("bytes in the request", (isText ? Math.floor(bytes / 4) * 3 : bytes) - headBytes, limit);

  checkSize(Number(request.headers["content-length"] ?? 0));
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    checkSize(size);
    place?.grow(chunk.length);
    chunks.push(chunk);
  }
  const received = Buffer.concat(chunks, size);
  const body = isText ? fromText(received) : received;
  if (headBytes > 0 && (body.length < headBytes || body.readUInt32BE(1) !== body.length - headBytes)) {
    throw invalid("the body must be one message, in an envelope that gives its length");
  }

  const isCompressed = headBytes > 0 ? body.readUInt8() % 2 === 1 : request.headers["content-encoding"] === "gzip";
  const sent = body.subarray(headBytes);
  const message = isCompressed ? await compressionGzip.decompress(sent, limits[limit]) : sent;
  const format = /^[^;]*json/.test(type) ? "json" : "binary";
  // Connect would put a replacement mark for each such byte, and the damaged text would be stored.
  if (format === "json" && !isUtf8(message)) throw invalid("the JSON is not UTF-8; save or send it as UTF-8");
  checkFieldCount(schema, message, format);
  return { body, unpackedBytes: message.length };
}
