import type { MessageInitShape } from "@bufbuild/protobuf";
import { BatchedCall } from "./batched-call.ts";
import { type Body, type Content, checkText } from "./content.ts";
import { Delivery } from "./delivery.ts";
import { type Duration, duration, toMs } from "./duration.ts";
import { AdminService } from "./gen/messagebox/v1/admin_service_pb.ts";
import { MailboxService, type MessageFilterSchema } from "./gen/messagebox/v1/mailbox_service_pb.ts";
import type { NewMessage } from "./gen/messagebox/v1/message_pb.ts";
import { MessageService, type PostResult } from "./gen/messagebox/v1/message_service_pb.ts";
import type { Link } from "./link.ts";
import { type MessageInfo, toMessageInfo } from "./message-info.ts";
import { type Posted, type PostOptions, sizeOf, toNewMessage } from "./new-message.ts";
import { awaitResponse } from "./outcome.ts";
import { paginate } from "./paginate.ts";
import { randomId } from "./random-id.ts";
import { Receipts } from "./receipts.ts";
import { type CallOptions, type ConnectOptions, Rpc, type ServiceClient } from "./rpc.ts";
import { type Handler, type SubscribeOptions, Subscription } from "./subscription.ts";
import { retryWaiting } from "./waiting-call.ts";

export interface PollOptions extends CallOptions {
  /** Default: 1. */
  maxMessages?: number;
  /** How long to wait for the first message. Default: not at all. */
  wait?: Duration;
  /** Default: the mailbox's setting. The SDK does not renew a poll's leases. */
  lease?: Duration;
  /** Holds the messages until they are released, in place of `lease`. */
  hold?: boolean;
  /** A label for the leases. */
  owner?: string;
  /** An id that you keep across restarts, for `resume`. */
  reader?: string;
  /** First returns what `reader`, or else `owner`, already holds. */
  resume?: boolean;
}

export interface RequestOptions extends PostOptions, CallOptions {
  /** Default: 30 seconds. It is also the deadline, unless `lifetime` gives one. */
  wait?: Duration;
}

/** What it returns is the response, unless it has called `respond` or `refuse` itself. Throwing counts a failure. */
export type Responder = (request: Delivery) => Body;

type Topics = string | readonly string[];

const { method } = MessageService;

/** A connection to Messagebox under one key. */
export class Messagebox {
  readonly admin: ServiceClient<typeof AdminService>;
  readonly mailbox: ServiceClient<typeof MailboxService>;
  readonly #rpc: Rpc;
  readonly #receipts: Receipts;
  readonly #posts: BatchedCall<NewMessage, PostResult>;
  readonly #subscriptions = new Set<Subscription>();

  constructor(options: ConnectOptions, openLink: (url: URL) => Link) {
    this.#rpc = new Rpc(options, openLink);
    this.#receipts = new Receipts(this.#rpc);
    this.#posts = new BatchedCall(this.#rpc, method.post, (messages) => ({ messages, key: randomId() }), sizeOf);
    this.admin = this.#rpc.clientOf(AdminService);
    this.mailbox = this.#rpc.clientOf(MailboxService);
  }

  /** Resolves once the message is stored for good. Concurrent posts share calls, and keep their order. */
  async post(topic: string, body: Body, options: PostOptions = {}): Promise<Posted> {
    const { id, duplicate } = await this.#posts.add(toNewMessage(topic, body, options));
    return { id, duplicate: duplicate && Boolean(options.key) };
  }

  async poll(topics: Topics, options: PollOptions = {}): Promise<Delivery[]> {
    const { maxMessages, hold, owner, resume = false } = options;
    // A reader id for this call alone lets a retry get back what a lost reply held, and nothing else.
    const reader = options.reader ?? (resume ? "" : randomId());
    const request = { topics: [topics].flat(), maxMessages, hold, owner, reader, lease: duration(options.lease) };
    const { deliveries } = await retryWaiting(
      this.#rpc,
      toMs(options.wait ?? 0),
      options.signal,
      (waitMs, signal, failures) =>
        this.#rpc.call(
          method.poll,
          { ...request, wait: duration(waitMs), resume: resume || failures > 0 },
          { signal, waitMs },
        ),
    );
    return deliveries.map((delivery) => new Delivery(this.#receipts, delivery));
  }

  subscribe(topics: Topics, handler: Handler, options: SubscribeOptions = {}): Subscription {
    const subscription = new Subscription(this.#rpc, this.#receipts, [topics].flat(), handler, options);
    const forget = () => this.#subscriptions.delete(subscription);
    this.#subscriptions.add(subscription);
    subscription.closed.then(forget, forget);
    return subscription;
  }

  /** Resolves with the response, or throws a `RequestError` whose reason tells how the request went. */
  async request(topic: string, body: Body, options: RequestOptions = {}): Promise<Content> {
    const { wait = "30s", key = randomId() } = options;
    const lifetime = options.lifetime ?? (toMs(wait) || undefined);
    const message = toNewMessage(topic, body, { ...options, key, lifetime });
    const ask = (waitMs: number, signal: AbortSignal) =>
      this.#rpc.call(method.request, { message, wait: duration(waitMs) }, { signal, waitMs });
    return awaitResponse(this.#rpc, toMs(wait), options.signal, ask);
  }

  /** Collects the outcome of an earlier request, as `request` gives it. */
  async getResponse(id: string, options: CallOptions & { wait?: Duration } = {}): Promise<Content> {
    const ask = (waitMs: number, signal: AbortSignal) =>
      this.#rpc.call(method.getResponse, { id, wait: duration(waitMs) }, { signal, waitMs });
    return awaitResponse(this.#rpc, toMs(options.wait ?? 0), options.signal, ask);
  }

  respond(topics: Topics, responder: Responder, options?: SubscribeOptions): Subscription {
    const handler: Handler = async (request) => {
      const response = await responder(request);
      if (request.isRequest && !request.settling) await request.respond(response);
    };
    return this.subscribe(topics, handler, options);
  }

  /** Stands for a delivery whose receipt you kept or passed on, so that it can be acked, released or answered. */
  byReceipt(receipt: string): Pick<Delivery, "ack" | "release" | "reject" | "extend" | "respond" | "refuse"> {
    return new Delivery(this.#receipts, { receipt: checkText("receipt", receipt), attempt: 0 });
  }

  /** Reads a message and its fate without taking it. */
  async getMessage(id: string, options?: CallOptions): Promise<MessageInfo> {
    return toMessageInfo(this.#receipts, await this.mailbox.getMessage({ id }, options));
  }

  /** Yields every message that matches, fetching pages as they are needed. */
  async *listMessages(
    filter: MessageInitShape<typeof MessageFilterSchema> = {},
    { includeBodies, signal }: CallOptions & { includeBodies?: boolean } = {},
  ): AsyncGenerator<MessageInfo> {
    const pages = paginate((request) => this.mailbox.listMessages(request, { signal }), {
      filter,
      includeBodies,
      pageSize: 1000,
    });
    for await (const { messages } of pages) for (const info of messages) yield toMessageInfo(this.#receipts, info);
  }

  /** Stops the subscriptions, sends what is queued, aborts the calls that wait, and disconnects. */
  async close(): Promise<void> {
    await Promise.all([...this.#subscriptions].map((subscription) => subscription.stop()));
    await Promise.all([this.#posts.idle(), this.#receipts.idle()]);
    this.#rpc.close();
  }
}
