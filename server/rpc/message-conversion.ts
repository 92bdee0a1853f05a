import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { timestampFromMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { ErrorReason } from "../../sdk/gen/messagebox/v1/error_pb.ts";
import type * as wire from "../../sdk/gen/messagebox/v1/message_pb.ts";
import {
  Coalesced,
  Outcome,
  type PostResult,
  UnreachedSchema,
} from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import type { NewMessage, Posted } from "../delivery/draft.ts";
import { acksOnRead, type Leased, type StoredMessage, turnOf } from "../delivery/leased.ts";
import type { RequestResult } from "../delivery/request.ts";
import { messageId, receipt } from "../mailbox/ids.ts";
import type { Body, Content, Headers } from "../mailbox/message.ts";
import { liveLease } from "../mailbox/run.ts";
import { type TraceContext, toTraceContext } from "../mailbox/trace-context.ts";
import { enumTable, toDuration, toLifetimeMs, toMs } from "./scalars.ts";

const outcomes = enumTable("outcome", {
  pending: Outcome.PENDING,
  answered: Outcome.ANSWERED,
  refused: Outcome.REFUSED,
  notPickedUp: Outcome.NOT_PICKED_UP,
  unanswered: Outcome.UNANSWERED,
});

const coalescings = enumTable("coalesced", { tookPlace: Coalesced.TOOK_PLACE, dropped: Coalesced.DROPPED });

export function toContent({ headers, body }: Pick<wire.Response, "headers" | "body">): Content {
  return { headers: Object.entries(headers), body: body.value ?? null };
}

export function toNewMessage(message: wire.NewMessage, callTrace: TraceContext | null): NewMessage {
  const { topic, to, toSites, publish, key, type, tags, ref, group, record, owner, ownerEndpoint } = message;
  return {
    topic,
    to,
    toSites,
    publish,
    key,
    type,
    tags,
    ref,
    group,
    record,
    requireRecipients: message.requireRecipients,
    queuedMs: toMs("queued_for", message.queuedFor, "lifetimeMs") ?? 0,
    trace: toTraceContext(message.traceparent, message.tracestate) ?? callTrace,
    firstTryAt: message.firstTryTime ? timestampMs(message.firstTryTime) : Infinity,
    owner,
    ownerEndpoint,
    content: toContent(message),
    delayMs: toMs("delay", message.delay, "delayMs") ?? 0,
    lifetimeMs: toLifetimeMs(message.lifetime) ?? Infinity,
    isRequest: false,
  };
}

export function toPostResult({ id, duplicate, coalesced, recipients, unreached = [] }: Posted): PostResult {
  const named = unreached.map(({ endpoint, reason }) =>
    create(UnreachedSchema, { endpoint, reason: ErrorReason[reason] }),
  );
  return {
    $typeName: "messagebox.v1.PostResult",
    id,
    duplicate,
    recipients,
    unreached: named,
    coalesced: coalesced ? coalescings.toWire(coalesced) : Coalesced.UNSPECIFIED,
    alike: 0,
  };
}

function toWireBody(body: Body): wire.Message["body"] {
  if (body === null) return { case: undefined };
  return typeof body === "string" ? { case: "text", value: body } : { case: "data", value: body };
}

export function toWireContent({ headers, body }: Content): wire.Content {
  return { $typeName: "messagebox.v1.Content", headers: toWireHeaders(headers), body: toWireBody(body) };
}

/** Shared, since nothing writes to it. */
const noWireHeaders = {};

function toWireHeaders(headers: Headers = []): Record<string, string> {
  return headers.length > 0 ? Object.fromEntries(headers) : noWireHeaders;
}

/** Builds the message whole, type name included, which spares `create` a copy on the hot path. */
export function toWireMessage(
  { mailbox, segment, index, envelope }: StoredMessage,
  content: Content | undefined,
): wire.Message {
  return {
    $typeName: "messagebox.v1.Message",
    id: messageId(segment.id, index),
    topic: mailbox.kind === "topic" ? mailbox.name : "",
    feed: mailbox.kind === "feed" ? mailbox.name : "",
    publicationId: segment.copyOf?.publicationId ?? "",
    sender: envelope.sender,
    site: envelope.site,
    postTime: timestampFromMs(segment.postedAt),
    headers: toWireHeaders(content?.headers),
    body: toWireBody(content?.body ?? null),
    type: envelope.type,
    tags: envelope.tags as string[],
    ref: envelope.ref,
    group: envelope.group,
    record: envelope.record,
    traceparent: envelope.trace?.traceparent ?? "",
    tracestate: envelope.trace?.tracestate ?? "",
    createTime: envelope.queuedMs > 0 ? timestampFromMs(segment.postedAt - envelope.queuedMs) : undefined,
    request: segment.request !== null,
  };
}

export function toDelivery(leased: Leased, now: number): wire.Delivery {
  const message = toWireMessage(leased, leased.content);
  const held = liveLease(leased.run);
  return {
    $typeName: "messagebox.v1.Delivery",
    message,
    receipt: held ? receipt(message.id, held.id) : "",
    attempt: leased.run.deliveries,
    // An ack on read frees the group before its message is handled, so only the reader can keep the order.
    turn: acksOnRead(leased) ? (leased.segment.group?.key ?? "") : turnOf(leased),
    ackFirst: held !== null && acksOnRead(leased),
    lease: held ? toDuration(held.endsAt - now) : undefined,
    alike: [],
  };
}

export function toWireOutcome({ id, outcome }: RequestResult): {
  id: string;
  outcome: Outcome;
  response?: MessageInitShape<typeof wire.ResponseSchema>;
  refusal?: string;
} {
  const known = { id, outcome: outcomes.toWire(outcome.kind) };
  if (outcome.kind === "refused") return { ...known, refusal: outcome.refusal };
  if (outcome.kind !== "answered") return known;
  const { headers, body } = outcome.response;
  return { ...known, response: { headers: toWireHeaders(headers), body: toWireBody(body) } };
}
