import { type Body, checkText, toWireContent } from "./content.ts";
import { type Duration, duration } from "./duration.ts";
import { type Reason, toReason } from "./error.ts";
import type { NewMessage } from "./gen/messagebox/v1/message_pb.ts";
import { Coalesced, type PostResult } from "./gen/messagebox/v1/message_service_pb.ts";

export interface PostOptions {
  /** At most 10. */
  headers?: Readonly<Record<string, string>>;
  /** Makes your own repeats of this post safe, as after a crash. The SDK's retries are safe without it. */
  key?: string;
  type?: string;
  tags?: readonly string[];
  /** Your business reference, such as `order:4711`, by which messages can be listed. */
  ref?: string;
  /** In a mailbox that is ordered by group, a group's messages are handled in order. */
  group?: string;
  /** What the message is about. A coalescing mailbox keeps one waiting message for each. */
  record?: string;
  /** For a publication: fails, and leaves the key unused, unless some feed gets it and none that should is full. */
  requireRecipients?: boolean;
  /** W3C Trace Context, as a propagator injects it. It takes none of the 10 headers. */
  trace?: { traceparent?: string; tracestate?: string };
  delay?: Duration;
  /** Shortens the mailbox's lifetime. */
  lifetime?: Duration;
  /** Stores the message already held under this label. */
  owner?: string;
  /** The endpoint that holds it under `owner`. Default: the caller. */
  ownerEndpoint?: string;
}

/** A topic's name, or feeds: any mix of named endpoints, whole sites and subscribers. */
export type Destination =
  string | { to?: string | readonly string[]; sites?: string | readonly string[]; publish?: boolean };

export interface Posted {
  /** For a topic or one endpoint, the message's. Otherwise the publication's, for `mailbox.rollCall`. */
  readonly id: string;
  /** Your `key` was known, so `id` is the first post's. */
  readonly duplicate: boolean;
  /** Set if a message of its record was waiting: this one took its place, or was dropped in its favour. */
  readonly coalesced?: "tookPlace" | "dropped";
  /** For feeds: how many got a copy, which may be none. */
  readonly recipients?: number;
  /** For feeds: who was left out, and why. */
  readonly unreached?: readonly { endpoint: string; reason: Reason }[];
}

/** The SDK's own repeats are no duplicates to its caller. */
export function toPosted({ id, duplicate, coalesced, recipients, unreached }: PostResult, hasOwnKey: boolean): Posted {
  const stored = { id, duplicate: duplicate && hasOwnKey };
  const posted: Posted = coalesced
    ? { ...stored, coalesced: coalesced === Coalesced.DROPPED ? "dropped" : "tookPlace" }
    : stored;
  if (recipients === undefined) return posted;
  return {
    ...posted,
    recipients,
    unreached: unreached.map(({ endpoint, reason }) => ({ endpoint, reason: toReason(reason) })),
  };
}

/** Shared, since a post's garbage is what limits the rate. Nothing writes to it. */
const none: never[] = [];

export function toNewMessage(destination: Destination, body: Body, options: PostOptions): NewMessage {
  const {
    key = "",
    type = "",
    tags = none,
    ref = "",
    group = "",
    record = "",
    owner = "",
    ownerEndpoint = "",
  } = options;
  const isTopic = typeof destination !== "object";
  const content = toWireContent(body, options.headers);
  return {
    $typeName: "messagebox.v1.NewMessage",
    topic: isTopic ? checkText("topic", destination) : "",
    to: isTopic ? none : checkNames("an endpoint's name", destination.to),
    toSites: isTopic ? none : checkNames("a site's name", destination.sites),
    publish: !isTopic && destination.publish === true,
    headers: content.headers,
    body: content.body,
    key: checkText("key", key),
    type: checkText("type", type),
    tags: tags.length > 0 ? tags.map((tag) => checkText("a tag", tag)) : none,
    ref: checkText("ref", ref),
    group: checkText("group", group),
    record: checkText("record", record),
    requireRecipients: options.requireRecipients === true,
    traceparent: checkText("traceparent", options.trace?.traceparent ?? ""),
    tracestate: checkText("tracestate", options.trace?.tracestate ?? ""),
    delay: duration(options.delay),
    lifetime: duration(options.lifetime),
    owner: checkText("owner", owner),
    ownerEndpoint: checkText("ownerEndpoint", ownerEndpoint),
    alike: none,
  };
}

function checkNames(what: string, names: string | readonly string[] = []): string[] {
  return [names].flat().map((name) => checkText(what, name));
}

/**
 * In characters and bytes, which is near enough for forming batches. Each entry of a list counts
 * against a call's fields too.
 */
export function sizeOf(message: NewMessage): number {
  const { topic, to, toSites, headers, body, key, type, tags, ref, group, record, owner, ownerEndpoint } = message;
  let size = body.value?.length ?? 0;
  size += topic.length + key.length + type.length + ref.length + group.length + record.length;
  size += owner.length + ownerEndpoint.length + message.traceparent.length + message.tracestate.length;
  for (const name in headers) size += name.length + (headers[name]?.length ?? 0) + entrySize;
  for (const list of [tags, to, toSites]) for (const entry of list) size += entry.length + entrySize;
  return size;
}

const entrySize = 8;
