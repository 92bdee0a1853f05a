import { createHash, hash } from "node:crypto";
import type { Content, Labels } from "./message.ts";

/** 132 bits, as Base64. */
const digestLength = 22;

/** A post's key as it is stored. */
export interface PostKey {
  /** Of the sender and its key. */
  readonly hash: string;
  /** Of the content, to tell a repeat from a key that is used again by mistake. */
  readonly fingerprint: string;
}

export function hashOf(...parts: (string | number)[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, digestLength);
}

/**
 * Leaves out delay and lifetime, which a repeat may have to shorten, and the order of headers,
 * which protobuf does not keep.
 */
export function fingerprintOf(messages: readonly { content: Content; envelope?: Labels }[]): string {
  const digest = createHash("sha256");
  const outlines = messages.map(({ content: { headers, body }, envelope }) => {
    if (body !== null) digest.update(body);
    const sorted = headers.length > 1 ? headers.toSorted(([a], [b]) => (a < b ? -1 : 1)) : headers;
    return [typeof body, body?.length, sorted, envelope?.type, envelope?.tags, envelope?.ref];
  });
  return digest.update(JSON.stringify(outlines)).digest("base64url").slice(0, digestLength);
}
