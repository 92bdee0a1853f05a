import { Delivery } from "./delivery.ts";
import { type Duration, duration, toMs } from "./duration.ts";
import { cancelled, invalidArgument, type MessageboxError } from "./error.ts";
import { type FrameSource, framesOf } from "./frames.ts";
import type * as wire from "./gen/messagebox/v1/message_pb.ts";
import { MessageService, type SubscribeResponse } from "./gen/messagebox/v1/message_service_pb.ts";
import { type Kept, LeaseKeeper } from "./lease-keeper.ts";
import { randomId } from "./random-id.ts";
import type { Receipts } from "./receipts.ts";
import type { Rpc } from "./rpc.ts";
import { type ReadOptions, type Sources, toMailboxes } from "./sources.ts";
import { Turns } from "./turns.ts";

/** Returning acks the message and throwing counts a failure, unless the handler has settled it itself. */
export type Handler = (delivery: Delivery) => unknown;

export interface SubscribeOptions extends ReadOptions {
  /** How many handlers run at once. Default: 16. */
  concurrency?: number;
  /** How many messages are held at once, running or waiting to. Default: twice the concurrency. */
  maxUnacked?: number;
  /** Default: the mailbox's setting. */
  lease?: Duration;
  /** How long a lease is renewed, so that a handler that hangs lets go at last. Default: one hour. */
  renewFor?: Duration;
  /** An id that you keep across restarts, to get unfinished messages back at once. Default: a random one. */
  reader?: string;
  /** Default: 30 seconds. Twice this silence makes the SDK connect again. */
  heartbeat?: Duration;
  /**
   * Told of failed handlers, failed acks, outages and the error that ends the subscription. Default:
   * `console.error`.
   */
  onError?(error: unknown, delivery?: Delivery): void;
}

/** Runs a handler for each message of some mailboxes, through disconnections, until it is stopped. */
export class Subscription {
  /** Resolves once the server has accepted the subscription. */
  readonly ready: Promise<void>;
  /** Resolves after `stop`, and rejects if the server ends the subscription for good, as for a revoked key. */
  readonly closed: Promise<void>;

  readonly #rpc: Rpc;
  readonly #receipts: Receipts;
  readonly #handler: Handler;
  readonly #concurrency: number;
  readonly #onError: (error: unknown, delivery?: Delivery) => void;
  readonly #leases: LeaseKeeper;
  readonly #reader: string;
  readonly #isReaderKept: boolean;
  readonly #stopping = new AbortController();
  readonly #waiting: Kept[] = [];
  readonly #turns = new Turns();
  #running = 0;
  /** Waiting, running, or being acked. */
  #unfinished = 0;
  #onIdle: (() => void) | undefined;
  #isConnected = false;

  constructor(rpc: Rpc, receipts: Receipts, sources: Sources, handler: Handler, options: SubscribeOptions) {
    const { concurrency = 16, maxUnacked = Math.min(2 * concurrency, 10_000), heartbeat = "30s" } = options;
    if (![concurrency, maxUnacked].every((count) => Number.isInteger(count) && count >= 1)) {
      throw invalidArgument("concurrency and maxUnacked must be whole numbers of at least 1");
    }
    this.#rpc = rpc;
    this.#receipts = receipts;
    this.#handler = handler;
    this.#concurrency = concurrency;
    this.#onError = options.onError ?? ((error) => console.error("Messagebox subscription:", error));
    this.#leases = new LeaseKeeper(toMs(options.renewFor ?? "1h"));
    this.#reader = options.reader || randomId();
    this.#isReaderKept = Boolean(options.reader);

    const request = {
      ...toMailboxes(sources),
      clientAcksOnRead: true,
      maxUnackedMessages: maxUnacked,
      lease: duration(options.lease),
      heartbeat: duration(heartbeat),
      owner: options.owner,
      reader: this.#reader,
      resume: true,
    };
    let onReady = (): void => {};
    const accepted = new Promise<void>((resolve) => {
      onReady = resolve;
    });
    this.closed = this.#run(request, toMs(heartbeat), ({ expiredWhileAway }) => {
      onReady();
      if (expiredWhileAway > 0) options.onExpired?.(expiredWhileAway);
    });
    this.ready = Promise.race([accepted, this.closed.then(() => Promise.reject(cancelled()))]);
    this.ready.catch(() => {});
    this.closed.catch(this.#onError);
  }

  /**
   * Takes nothing more, lets running handlers finish, and releases the rest with no failure counted.
   * With your own `reader`, what was still on its way stays leased for that reader to resume.
   * A handler that calls this must not await it, since it would wait for itself.
   */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await this.closed.catch(() => {});
  }

  async #run(
    request: ReturnType<FrameSource["request"]>,
    heartbeatMs: number,
    onFrame: (frame: SubscribeResponse) => void,
  ): Promise<void> {
    // A new connection resumes every live lease, including those that are being handled here.
    let known = new Set<string>();
    const source = {
      heartbeatMs,
      onOutage: this.#onError,
      request: () => {
        known = this.#leases.receipts();
        return request;
      },
    };
    const { signal } = this.#stopping;
    signal.addEventListener("abort", () => this.#release(this.#takeUnstarted()));
    try {
      for await (const frame of framesOf(this.#rpc, source, signal)) {
        this.#isConnected = true;
        this.#accept(frame.deliveries.filter(({ receipt }) => !known.has(receipt)));
        onFrame(frame);
      }
    } finally {
      // When the server has ended it, the leases may be a newer stream's, so they are left alone.
      if (!signal.aborted) for (const kept of this.#takeUnstarted()) this.#finish(kept);
      if (this.#unfinished > 0) {
        await new Promise<void>((resolve) => {
          this.#onIdle = resolve;
        });
      }
      this.#leases.stop();
    }
    // This frees what was still on the wire. A kept reader id may be a successor's by now, and resumes it anyway.
    if (this.#isConnected && !this.#isReaderKept) {
      await this.#rpc.call(MessageService.method.release, { reader: this.#reader }).catch(this.#onError);
    }
  }

  #accept(frame: readonly wire.Delivery[]): void {
    const now = performance.now();
    this.#unfinished += frame.length;
    for (const each of frame) {
      const kept = this.#leases.keep(new Delivery(this.#receipts, each), each, now);
      const place = this.#turns.admit(kept);
      if (place === "first") this.#waiting.push(kept);
      else if (place === "late") this.#release([kept]);
    }
    if (this.#stopping.signal.aborted) this.#release(this.#takeUnstarted());
    this.#startHandlers();
  }

  #startHandlers(): void {
    while (this.#running < this.#concurrency) {
      const kept = this.#waiting.shift();
      if (!kept) return;
      if (kept.isHeld) {
        void this.#handle(kept);
      } else {
        this.#release(this.#turns.break(kept));
        this.#finish(kept);
      }
    }
  }

  async #handle(kept: Kept): Promise<void> {
    const { delivery } = kept;
    let failure: { error: unknown } | undefined;
    let hasStarted = false;
    this.#running += 1;
    try {
      // After an outage another reader may have the message, and only the server knows.
      await (kept.ackFirst ? delivery.ack() : performance.now() >= kept.endsAt && delivery.extend());
      hasStarted = true;
      await this.#handler(delivery);
    } catch (error) {
      failure = { error: error ?? "failed" };
    }
    this.#running -= 1;
    const isHandled = !failure && !delivery.isGivenBack;
    const next = isHandled ? this.#turns.next(kept) : undefined;
    if (next) this.#waiting.push(next);
    const overtaken = isHandled ? undefined : this.#turns.break(kept);
    this.#startHandlers();
    try {
      if (hasStarted) await (delivery.settling ?? (failure ? delivery.release(failure) : delivery.ack()));
    } catch (error) {
      failure ??= { error };
    }
    if (overtaken) this.#release(overtaken);
    this.#finish(kept);
    if (failure) this.#onError(failure.error, delivery);
  }

  #takeUnstarted(): Kept[] {
    return [...this.#waiting.splice(0), ...this.#turns.takeAll()];
  }

  #release(unstarted: readonly Kept[]): void {
    for (const kept of unstarted) {
      kept.delivery
        .release()
        // The server releases what is behind a failed message by itself, and may have handed it out again.
        .catch((error: MessageboxError) => (!kept.turn || error.retryable) && this.#onError(error, kept.delivery))
        .finally(() => this.#finish(kept));
    }
  }

  #finish(kept: Kept): void {
    this.#leases.drop(kept);
    if (--this.#unfinished === 0) this.#onIdle?.();
  }
}
