import { pause } from "../backoff.ts";
import type { Body, Content } from "../content.ts";
import { cancelled, isPassing } from "../error.ts";
import type { Destination, PostOptions } from "../new-message.ts";
import { Receipts } from "../receipts.ts";
import { type Responder, toHandler } from "../responder.ts";
import type { CallOptions, WireClient } from "../rpc.ts";
import { collectResponse, type RequestOptions, type ResponseOptions, sendRequest } from "../send-request.ts";
import type { Sources } from "../sources.ts";
import type { Handler, Subscription } from "../subscription.ts";
import { Acceptances, type Verdict } from "./acceptances.ts";
import { Answers } from "./answers.ts";
import type { FirstTries } from "./first-tries.ts";
import { EndpointService } from "./gen/messagebox/v1/endpoint_service_pb.ts";
import { type DeviceSubscribeOptions, Inbox } from "./inbox.ts";
import { Outbox, type Queued, type QueueLimits } from "./outbox.ts";
import { find, listParked, type Parked, type ParkedOptions, resend } from "./parking.ts";
import type { Parts } from "./parts.ts";
import { PostSender } from "./post-sender.ts";
import { Pump } from "./pump.ts";
import { type DeviceStatus, StatusBoard, type StatusListener } from "./status.ts";

export interface SyncOptions extends DeviceSubscribeOptions, CallOptions {}

/** What one tab tells the others. */
interface Note {
  readonly verdict?: Verdict;
  readonly isEnrolled?: boolean;
}

/** Listing takes as long as the queue is, so another tab's changes are taken in together. */
const listEveryMs = 250;
/** How long `close` gives the network. What is left stays queued. */
const closeGraceMs = 3000;
const networkEvents = ["online", "offline"];

/** An endpoint that works with or without a network. Get one from `openDevice`. */
export class Device {
  /** Subscription lists, and the other calls that an endpoint makes for itself. They need the network. */
  readonly endpoint: Pick<WireClient<typeof EndpointService>, "setSubscriptions" | "getSubscriptions">;
  readonly #parts: Parts;
  readonly #acceptances: Acceptances;
  readonly #outbox: Outbox;
  readonly #inbox: Inbox;
  readonly #board: StatusBoard;
  /** Two, so that an ack never waits behind a large upload. */
  readonly #pumps: readonly Pump[];
  readonly #wake = (): void => this.wake();
  #listing: Promise<void> = Promise.resolve();
  #isListDue = false;
  #isClosed = false;
  #closing: Promise<void> | undefined;

  constructor(parts: Parts, tries: FirstTries, limits: QueueLimits) {
    const { store, shelves, connection, onError } = parts;
    this.#parts = parts;
    this.endpoint = connection.rpc.clientOf(EndpointService);
    this.#board = new StatusBoard(parts);
    this.#acceptances = new Acceptances(store);
    this.#outbox = new Outbox(parts, this.#acceptances, limits);
    const receipts = new Receipts(connection.rpc);
    const answers = new Answers(parts, receipts);
    const sender = new PostSender(parts, this.#acceptances, tries);
    const answerPump = new Pump(connection, (closed) => answers.drain(closed), onError);
    const postPump = new Pump(connection, (closed) => sender.drain(closed), onError);
    this.#pumps = [answerPump, postPump];
    this.#inbox = new Inbox(parts, receipts, answers, () => answerPump.tryNow());

    connection.onChange = () => this.#board.changed();
    connection.onDoubt = () => postPump.kick();
    connection.onEnrolled = () => store.tell({ isEnrolled: true });
    shelves.onChange = () => this.#board.changed();
    shelves.onAdded = (shelf) => {
      if (shelf === "posts") postPump.kick();
      if (shelf === "answers") answerPump.kick();
    };
    store.onNote = (note) => this.#hear(note as Note);
    for (const event of networkEvents) globalThis.addEventListener?.(event, this.#wake);
    this.#kick();
  }

  /** The endpoint's. For a key that was given, it is unknown until the server has been reached once. */
  get name(): string | undefined {
    return this.#parts.identity.name;
  }

  get status(): DeviceStatus {
    return this.#board.status;
  }

  /** Calls the listener after each change of `status`. Returns a function that ends this. */
  onStatus(listener: StatusListener): () => void {
    return this.#board.listen(listener);
  }

  /** Resolves once the message is stored on the device, online or not. Posts go out in the order of the calls. */
  async post(destination: Destination, body: Body, options: PostOptions = {}): Promise<Queued> {
    if (this.#isClosed) throw cancelled();
    return this.#outbox.post(destination, body, options);
  }

  /** Reads any number of mailboxes over one connection, through outages, until it is stopped. */
  subscribe(sources: Sources, handler: Handler, options: DeviceSubscribeOptions = {}): Subscription {
    if (this.#closing) throw cancelled();
    return this.#inbox.subscribe(sources, handler, options);
  }

  respond(sources: Sources, responder: Responder, options?: DeviceSubscribeOptions): Subscription {
    return this.subscribe(sources, toHandler(responder), options);
  }

  /** Not queued, since someone is waiting: it keeps trying for as long as its `wait`. */
  request(destination: string | { to: string }, body: Body, options: RequestOptions = {}): Promise<Content> {
    return sendRequest(this.#parts.connection.rpc, destination, body, options);
  }

  getResponse(id: string, options: ResponseOptions = {}): Promise<Content> {
    return collectResponse(this.#parts.connection.rpc, id, options);
  }

  /** A page of the entries that were refused, oldest first. */
  parked(options: ParkedOptions = {}): Promise<Parked[]> {
    return listParked(this.#parts, options);
  }

  /** Puts a parked post at the end of the queue. For `OUTCOME_UNKNOWN`, this risks a second copy. */
  resend(id: string): Promise<Queued> {
    return resend(this.#parts, this.#outbox, id);
  }

  /** Deletes a parked entry, or a queued post, which may have been sent all the same. */
  async discard(id: string): Promise<void> {
    const { shelves } = this.#parts;
    await shelves.remove(shelves.on("posts").get(id) ?? find(this.#parts, id));
    this.#acceptances.settle({ id, reason: "CANCELLED", message: "it was discarded" });
  }

  /** Enrols the same endpoint again, as after a revocation, with a code that was made for it. */
  async enroll(code: string): Promise<void> {
    await this.#parts.connection.enroll(code);
    this.wake();
  }

  /** Says that the network is back or has changed, so that nothing waits for its next try. Browsers' events do it too. */
  wake(): void {
    this.#parts.connection.wake();
    this.#kick();
  }

  /**
   * For a background task: tries once to send the queue and, given a handler, to work through what is waiting.
   * It does not wait for a network. The status tells how it went.
   */
  syncOnce(): Promise<DeviceStatus>;
  syncOnce(sources: Sources, handler: Handler, options?: SyncOptions): Promise<DeviceStatus>;
  async syncOnce(sources?: Sources, handler?: Handler, options: SyncOptions = {}): Promise<DeviceStatus> {
    if (this.#closing) throw cancelled();
    const { signal } = options;
    let round: Subscription | undefined;
    let stop = (): void => {};
    const stopped = new Promise<unknown>((resolve) => {
      stop = () => resolve(round?.stop());
    });
    const mayGoOn = (): boolean => this.status.link === "online" && !signal?.aborted && !this.#closing;
    if (signal?.aborted) return this.status;
    signal?.addEventListener("abort", stop);
    try {
      this.wake();
      await Promise.race([this.#flush(), stopped]);
      if (sources !== undefined && handler && mayGoOn()) {
        round = this.#inbox.subscribe(sources, handler, options, true);
        await round.closed.catch((error: unknown) => isPassing(error) || Promise.reject(error));
        if (mayGoOn()) await Promise.race([this.#flush(), stopped]);
      }
      return this.status;
    } finally {
      signal?.removeEventListener("abort", stop);
    }
  }

  /** Lets running handlers finish, and gives the queue a moment if the link is up. The rest stays stored. */
  close(): Promise<void> {
    this.#closing ??= this.#close();
    return this.#closing;
  }

  async #close(): Promise<void> {
    const { connection, store } = this.#parts;
    for (const event of networkEvents) globalThis.removeEventListener?.(event, this.#wake);
    const hangUp = (): Promise<unknown> => {
      connection.rpc.close();
      return Promise.all(this.#pumps.map((pump) => pump.close()));
    };
    const stopping = this.#inbox.stop();
    // Until they end, handlers may post, and their leases are renewed.
    await this.#inbox.handled();
    const isDown = connection.state === "offline" || connection.state === "revoked";
    const grace = setTimeout(hangUp, isDown ? 0 : closeGraceMs);
    await stopping;
    this.#isClosed = true;
    await this.#outbox.flushed();
    if (this.status.unsent > 0 && !isDown) await this.#flush();
    clearTimeout(grace);
    await hangUp();
    this.#acceptances.close();
    this.#board.close();
    await store.close();
  }

  async #flush(): Promise<void> {
    await this.#outbox.flushed();
    await Promise.all(this.#pumps.map((pump) => pump.tryNow()));
  }

  #kick(): void {
    for (const pump of this.#pumps) pump.kick();
  }

  /** Another tab has changed the storage. Should it close with work left, this one takes over. */
  #hear({ verdict, isEnrolled }: Note): void {
    if (isEnrolled) this.wake();
    if (verdict) this.#acceptances.settle(verdict);
    if (this.#isListDue) return;
    this.#isListDue = true;
    this.#listing = this.#listing
      .then(async () => {
        this.#isListDue = false;
        if (this.#isClosed) return;
        await this.#parts.shelves.list();
        this.#outbox.catchUp();
        if (this.status.unsent > 0) this.#kick();
        await pause(listEveryMs, undefined);
      })
      .catch(this.#parts.onError);
  }
}
