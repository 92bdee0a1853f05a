import { createHash, hash } from "node:crypto";
import { Refusal } from "../base/refusal.ts";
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

export function keyReused(): Refusal {
  return new Refusal("KEY_REUSED", "this key was used before, for a message with other content");
}

export function hashOf(...parts: (string | number)[]): string {
  return hash("sha256", JSON.stringify(parts), "base64url").slice(0, digestLength);
}

/**
 * Leaves out the times, which a repeat may have to change, and the order of headers,
 * which protobuf does not keep.
 */
export function fingerprintOf(messages: readonly { content: Content; envelope?: Labels }[]): string {
  const digest = createHash("sha256");
  let outline = "";
  for (const { content, envelope } of messages) {
    const { headers, body } = content;
    if (body !== null) digest.update(body);
    outline += `${typeof body}${body?.length};`;
    if (headers.length > 0) outline += JSON.stringify(headers.toSorted(([a], [b]) => (a < b ? -1 : 1)));
    if (envelope?.type || envelope?.ref || envelope?.group || envelope?.record || envelope?.tags.length) {
      outline += JSON.stringify([envelope.type, envelope.ref, envelope.group, envelope.record, envelope.tags]);
    }
  }
  // Hashed by itself first, so that no body can pass for the start of another message's outline.
  return digest.update(hashOf(outline)).digest("base64url").slice(0, digestLength);
}
