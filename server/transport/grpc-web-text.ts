import { invalid } from "../base/refusal.ts";

// gRPC-web in Base64, which Google's client needs for streams and Connect does not speak.

const textType = /^application\/grpc-web-text(\+proto)?\s*(;|$)/i;
export const textReplyType = "application/grpc-web-text+proto";
/** Each costs a call into the decoder. */
const maxPieces = 10_000;

export function isTextType(contentType: string): boolean {
  return textType.test(contentType);
}

/** A client may encode each piece by itself, so padding can come anywhere. */
export function fromText(text: Buffer): Buffer {
  const base64 = text.toString("latin1");
  if (base64.length % 4 !== 0 || /[^A-Za-z0-9+/=]/.test(base64)) throw notBase64();
  const bytes = Buffer.alloc((base64.length / 4) * 3);
  let size = 0;
  for (let from = 0, pieces = 1; from < base64.length; pieces++) {
    if (pieces > maxPieces) throw invalid(`the body has more than ${maxPieces} padded pieces of Base64`);
    const padAt = base64.indexOf("=", from);
    const to = padAt < 0 ? base64.length : padAt - (padAt % 4) + 4;
    if (padAt >= 0 && (padAt % 4 < 2 || base64[to - 1] !== "=")) throw notBase64();
    size += bytes.write(base64.slice(from, to), size, "base64");
    from = to;
  }
  return bytes.subarray(0, size);
}

/** Each frame is padded, so that the client can decode it without waiting for the next. */
export function toText(frame: Buffer): Buffer {
  return Buffer.from(frame.toString("base64"), "latin1");
}

function notBase64(): Error {
  return invalid("the body of a grpc-web-text call must be Base64");
}
