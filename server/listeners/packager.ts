import type { Leased } from "../delivery/leased.ts";
import { messageId } from "../mailbox/ids.ts";
import type { Body } from "../mailbox/message.ts";

/** A message as a packager gets it. Text that was not given is empty. */
export interface OutgoingMessage {
  readonly id: string;
  readonly topic: string;
  readonly feed: string;
  readonly sender: string;
  readonly site: string;
  readonly type: string;
  readonly tags: readonly string[];
  readonly ref: string;
  readonly group: string;
  readonly record: string;
  readonly traceparent: string;
  readonly tracestate: string;
  readonly createTime: Date;
  readonly postTime: Date;
  readonly attempt: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: Body;
}

/** The content of one request. */
export interface Package {
  readonly contentType: string;
  readonly body: string | Uint8Array;
  readonly headers?: Readonly<Record<string, string>>;
}

/** Puts messages together in a way that a listener understands. */
export interface Packager {
  readonly name: string;
  /** The most that one package can hold, whatever the listener's batch size. */
  readonly maxMessages?: number;
  pack(messages: readonly [OutgoingMessage, ...OutgoingMessage[]]): Package | Promise<Package>;
}

export function toOutgoing({ mailbox, segment, index, run, envelope, content }: Leased): OutgoingMessage {
  const { sender, site, type, tags, ref, group, record } = envelope;
  return {
    id: messageId(segment.id, index),
    topic: mailbox.kind === "topic" ? mailbox.name : "",
    feed: mailbox.kind === "feed" ? mailbox.name : "",
    sender,
    site,
    type,
    tags,
    ref,
    group,
    record,
    traceparent: envelope.trace?.traceparent ?? "",
    tracestate: envelope.trace?.tracestate ?? "",
    createTime: new Date(segment.postedAt - envelope.queuedMs),
    postTime: new Date(segment.postedAt),
    attempt: run.deliveries,
    headers: Object.fromEntries(content.headers),
    body: content.body,
  };
}

/** The fields that are one text each, without those that are empty. */
export function fieldsOf({ tags, headers, body, ...fields }: OutgoingMessage): [name: string, value: string][] {
  return Object.entries(fields).flatMap(([name, value]) =>
    value === "" ? [] : [[name, value instanceof Date ? toIsoText(value) : String(value)]],
  );
}

let latest = { time: Number.NaN, text: "" };

/** Remembers the last one, since a batch's messages share their times and formatting is slow. */
export function toIsoText(date: Date): string {
  if (date.getTime() !== latest.time) latest = { time: date.getTime(), text: date.toISOString() };
  return latest.text;
}

export function toBase64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength).toString("base64");
}
