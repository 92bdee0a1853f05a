import { invalid } from "../base/refusal.ts";
import { checkLabel, checkLimit } from "./limits.ts";
import type { TraceContext } from "./trace-context.ts";

/** Pairs, because a user's text must never become a field name in the database. */
export type Headers = readonly (readonly [name: string, value: string])[];
export type Body = string | Uint8Array | null;

/** The part of a message that is dropped when it ends. */
export interface Content {
  readonly headers: Headers;
  readonly body: Body;
}

/** What the sender says about a message, to find or route it by. */
export interface Labels {
  readonly type: string;
  readonly tags: readonly string[];
  readonly ref: string;
  readonly group: string;
  readonly record: string;
}

/** The part of a message that is kept through its history. */
export interface Envelope extends Labels {
  readonly senderId: string;
  readonly sender: string;
  readonly site: string;
  /** Senders with the same scope can replace each other's records. */
  readonly recordScope: string;
  /** How long it waited with its sender. */
  readonly queuedMs: number;
  readonly trace: TraceContext | null;
}

/** Returns the content's size in bytes. */
export function checkContent({ headers, body }: Content): number {
  checkLimit("headers", headers.length, "headersPerMessage");
  let bytes = body === null ? 0 : Buffer.byteLength(body);
  for (const [name, value] of headers) {
    if (name === "") throw invalid("a header's name must not be empty");
    bytes += checkLabel("a header's name", name) + Buffer.byteLength(value);
  }
  checkLimit("bytes in headers and body", bytes, "messageBytes");
  return bytes;
}

/** Returns the labels' size in bytes. */
export function checkLabels({ type, tags, ref, group, record }: Labels): number {
  checkLimit("tags", tags.length, "tagsPerMessage");
  let bytes =
    checkLabel("type", type) + checkLabel("ref", ref) + checkLabel("group", group) + checkLabel("record", record);
  // Even an empty tag takes room.
  for (const tag of tags) bytes += Math.max(1, checkLabel("a tag", tag));
  return bytes;
}

export function isSameEnvelope(a: Envelope, b: Envelope): boolean {
  if (a === b) return true;
  return (
    a.senderId === b.senderId &&
    a.type === b.type &&
    a.ref === b.ref &&
    a.group === b.group &&
    a.record === b.record &&
    a.queuedMs === b.queuedMs &&
    a.trace?.traceparent === b.trace?.traceparent &&
    a.trace?.tracestate === b.trace?.tracestate &&
    a.tags.length === b.tags.length &&
    a.tags.every((tag, index) => tag === b.tags[index])
  );
}
