import { timestampDate } from "@bufbuild/protobuf/wkt";
import { copyBytes } from "./copy-bytes.ts";
import { invalidArgument } from "./error.ts";
import type * as wire from "./gen/messagebox/v1/message_pb.ts";

/** A string is sent as text, bytes as bytes, and any other value as its JSON text. */
export type Body = unknown;

type WireContent = Pick<wire.Response, "headers" | "body">;

/** Headers and a body, as received. */
export class Content {
  readonly headers: Readonly<Record<string, string>>;
  /** As it was sent: text, bytes, or nothing. */
  readonly body: string | Uint8Array | undefined;

  constructor({ headers, body }: WireContent) {
    this.headers = headers;
    this.body = body.value;
  }

  text(): string {
    return typeof this.body === "string" ? this.body : new TextDecoder().decode(this.body);
  }

  bytes(): Uint8Array {
    return this.body instanceof Uint8Array ? this.body : new TextEncoder().encode(this.body);
  }

  json<Value = unknown>(): Value {
    return JSON.parse(this.text());
  }
}

export class Message extends Content {
  readonly id: string;
  /** The full name, such as `lyon/picks`. Empty in a feed. */
  readonly topic: string;
  /** The endpoint in whose feed it is. Empty in a topic. */
  readonly feed: string;
  /** Set if it is a copy of a publication. */
  readonly publicationId: string;
  readonly sender: string;
  /** The sender's site, or empty. */
  readonly site: string;
  /** When it arrived. */
  readonly postTime: Date;
  /** When it was made, which is earlier if it waited in a device's queue. */
  readonly createTime: Date;
  readonly type: string;
  readonly tags: readonly string[];
  readonly ref: string;
  readonly group: string;
  readonly record: string;
  /** Its poster's W3C Trace Context, for a propagator to extract. */
  readonly trace: { readonly traceparent: string; readonly tracestate: string } | undefined;
  /** Whether the sender expects a response. */
  readonly isRequest: boolean;

  constructor(message: wire.Message) {
    super(message);
    this.id = message.id;
    this.topic = message.topic;
    this.feed = message.feed;
    this.publicationId = message.publicationId;
    this.sender = message.sender;
    this.site = message.site;
    this.postTime = message.postTime ? timestampDate(message.postTime) : new Date(0);
    this.createTime = message.createTime ? timestampDate(message.createTime) : this.postTime;
    this.type = message.type;
    this.tags = message.tags;
    this.ref = message.ref;
    this.group = message.group;
    this.record = message.record;
    this.trace = message.traceparent ? { traceparent: message.traceparent, tracestate: message.tracestate } : undefined;
    this.isRequest = message.request;
  }
}

/** Shared, since nothing writes to it. */
const noHeaders = {};

/** Copies, so that what is sent and retried is what the caller had at the time of the call. */
export function toWireContent(body: Body, headers?: Readonly<Record<string, string>>): WireContent {
  if (headers === undefined) return { headers: noHeaders, body: toWireBody(body) };
  for (const [name, value] of Object.entries(headers)) {
    checkText(`the header ${JSON.stringify(checkText("a header's name", name))}`, value);
  }
  return { headers: { ...headers }, body: toWireBody(body) };
}

/** A value that cannot be encoded would otherwise fail the whole batch that it travels in. */
export function checkText(what: string, value: unknown): string {
  if (typeof value !== "string") throw invalidArgument(`${what} must be a string, not ${typeof value}`);
  if (value !== "" && /\p{Surrogate}/u.test(value)) {
    throw invalidArgument(`${what} has half of a character, as after cutting an emoji in two`);
  }
  return value;
}

function toWireBody(body: Body): WireContent["body"] {
  if (body === undefined) return { case: undefined };
  if (typeof body === "string") return { case: "text", value: checkText("the body", body) };
  if (ArrayBuffer.isView(body)) return { case: "data", value: copyBytes(body) };
  if (body instanceof ArrayBuffer) return { case: "data", value: copyBytes(new Uint8Array(body)) };
  // JSON would turn each of these into "{}" or nothing.
  const kind = Object.prototype.toString.call(body).slice(8, -1);
  if (/^(Blob|File|Map|Set|Promise|ReadableStream|Symbol|\w*Function)$/.test(kind)) {
    throw invalidArgument(`a ${kind} cannot be a body; give text, bytes or a JSON value`);
  }
  return { case: "text", value: JSON.stringify(body) };
}
