import type { MessageInitShape } from "@bufbuild/protobuf";
import { BatchedCall, maxPackedItems } from "./batched-call.ts";
import { type Body, type Content, checkText } from "./content.ts";
import { Delivery } from "./delivery.ts";
import { type Duration, duration, toMs } from "./duration.ts";
import { AdminService } from "./gen/messagebox/v1/admin_service_pb.ts";
import { EndpointService } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import { MailboxService, type MessageFilterSchema } from "./gen/messagebox/v1/mailbox_service_pb.ts";
import type { NewMessage } from "./gen/messagebox/v1/message_pb.ts";
import { MessageService, type PollResponse, type PostResult } from "./gen/messagebox/v1/message_service_pb.ts";
import type { Link } from "./link.ts";
import { type MessageInfo, toMessageInfo } from "./message-info.ts";
import { type Destination, type Posted, type PostOptions, sizeOf, toNewMessage, toPosted } from "./new-message.ts";
import { packing } from "./packing-link.ts";
import { paginate } from "./paginate.ts";
import { randomId } from "./random-id.ts";
import { Receipts } from "./receipts.ts";
import { type Responder, toHandler } from "./responder.ts";
import { type CallOptions, type ConnectOptions, Rpc } from "./rpc.ts";
import { collectResponse, type RequestOptions, type ResponseOptions, sendRequest } from "./send-request.ts";
import { type ServiceClient, serviceClient } from "./service-client.ts";
import { type ReadOptions, type Sources, toMailboxes } from "./sources.ts";
import { streamIntake } from "./stream-intake.ts";
import { type Handler, type SubscribeOptions, Subscription } from "./subscription.ts";
import { type Ask, retryWaiting } from "./waiting-call.ts";

export interface PollOptions extends ReadOptions, CallOptions {
  /** Default: 1. */
  maxMessages?: number;
  /** How long to wait for the first message. Default: not at all. */
  wait?: Duration;
  /** Default: the mailbox's setting. The SDK does not renew a poll's leases. */
  lease?: Duration;
  /** Holds the messages until they are released, in place of `lease`. */
  hold?: boolean;
  /** An id that you keep across restarts, for `resume`. */
  reader?: string;
  /** First returns what `reader`, or else `owner`, already holds. */
  resume?: boolean;
}

const { method } = MessageService;
const toPostedWithKey = (result: PostResult): Posted => toPosted(result, true);
const toPostedWithoutKey = (result: PostResult): Posted => toPosted(result, false);

/** A connection to Messagebox under one key. */
export class Messagebox {
  readonly admin: ServiceClient<typeof AdminService>;
  readonly mailbox: ServiceClient<typeof MailboxService>;
  readonly endpoint: ServiceClient<typeof EndpointService>;
  readonly #rpc: Rpc;
  readonly #receipts: Receipts;
  readonly #posts: BatchedCall<NewMessage, PostResult>;
  readonly #subscriptions = new Set<Subscription>();

  constructor(options: ConnectOptions, openLink: (url: URL) => Link) {
    this.#rpc = new Rpc(options, (url) => packing(openLink(url)));
    this.#receipts = new Receipts(this.#rpc, maxPackedItems);
    this.#posts = new BatchedCall(
      this.#rpc,
      method.post,
      (messages) => ({ messages, key: randomId() }),
      maxPackedItems,
      sizeOf,
    );
    this.admin = serviceClient(this.#rpc, AdminService);
    this.endpoint = serviceClient(this.#rpc, EndpointService);
    this.mailbox = serviceClient(this.#rpc, MailboxService);
  }

  /** Resolves once the message is stored for good. Concurrent posts share calls, and keep their order. */
  post(destination: Destination, body: Body, options: PostOptions = {}): Promise<Posted> {
    // Not `async`: a suspended function for each post in flight would burden the garbage collector.
    try {
      const posting = this.#posts.add(toNewMessage(destination, body, options));
      return posting.then(options.key ? toPostedWithKey : toPostedWithoutKey);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  /** Posts to the feeds of named endpoints. It fails if none can be reached. */
  send(to: string | readonly string[], body: Body, options?: PostOptions): Promise<Posted> {
    return this.post({ to }, body, options);
  }

  /** Posts to the feeds of the endpoints that subscribe to the type. */
  publish(type: string, body: Body, options?: Omit<PostOptions, "type">): Promise<Posted> {
    return this.post({ publish: true }, body, { ...options, type });
  }

  async poll(sources: Sources, options: PollOptions = {}): Promise<Delivery[]> {
    const { maxMessages, hold, owner, resume = false } = options;
    // A reader id for this call alone lets a retry get back what a lost reply held, and nothing else.
    const ownReader = options.reader || resume ? undefined : randomId();
    const request = {
      ...toMailboxes(sources),
      maxMessages,
      hold,
      owner,
      clientAcksOnRead: options.ackLast,
      reader: ownReader ?? options.reader,
      lease: duration(options.lease),
    };
    const ask: Ask<PollResponse> = (waitMs, signal, failures) => {
      const resumes = ownReader ? failures > 0 : resume;
      return this.#rpc.call(method.poll, { ...request, wait: duration(waitMs), resume: resumes }, { signal, waitMs });
    };
    const { deliveries, expiredWhileAway } = await retryWaiting(
      this.#rpc,
      toMs(options.wait ?? 0),
      options.signal,
      ask,
    );
    if (expiredWhileAway > 0) options.onExpired?.(expiredWhileAway);
    return deliveries.map((delivery) => new Delivery(this.#receipts, delivery));
  }

  subscribe(sources: Sources, handler: Handler, options: SubscribeOptions = {}): Subscription {
    const intake = streamIntake(this.#rpc, this.#receipts, options.reader);
    const subscription = new Subscription(intake, sources, handler, options);
    const forget = () => this.#subscriptions.delete(subscription);
    this.#subscriptions.add(subscription);
    subscription.closed.then(forget, forget);
    return subscription;
  }

  /** Resolves with the response, or throws a `RequestError` whose reason tells how the request went. */
  request(destination: string | { to: string }, body: Body, options: RequestOptions = {}): Promise<Content> {
    return sendRequest(this.#rpc, destination, body, options);
  }

  /** Collects the outcome of an earlier request, as `request` gives it. */
  getResponse(id: string, options: ResponseOptions = {}): Promise<Content> {
    return collectResponse(this.#rpc, id, options);
  }

  respond(sources: Sources, responder: Responder, options?: SubscribeOptions): Subscription {
    return this.subscribe(sources, toHandler(responder), options);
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

  /** Yields the feed's messages that match, including those taken before. Each stays until it is acked or confirmed. */
  async *fetch(
    filter: MessageInitShape<typeof MessageFilterSchema> = {},
    options?: CallOptions,
  ): AsyncGenerator<Delivery> {
    for await (const { deliveries } of paginate((request) => this.endpoint.fetch(request, options), { filter })) {
      for (const delivery of deliveries) yield new Delivery(this.#receipts, delivery);
    }
  }

  /**
   * Changes to a key from `newKey()`, which you have saved beside the old one. Open subscriptions
   * reconnect with it.
   */
  rotateKey(key: string): Promise<void> {
    return this.#rpc.changeKey(key, () =>
      this.#rpc.retry(() => this.#rpc.call(EndpointService.method.rotateOwnKey, { key })),
    );
  }

  /** Stops the subscriptions, sends what is queued, aborts the calls that wait, and disconnects. */
  async close(): Promise<void> {
    await Promise.all([...this.#subscriptions].map((subscription) => subscription.stop()));
    await Promise.all([this.#posts.flushed(), this.#receipts.flushed()]);
    this.#rpc.close();
  }
}
