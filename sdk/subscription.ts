import { Delivery } from "./delivery.ts";
import { type Duration, duration, toMs } from "./duration.ts";
import { cancelled, invalidArgument, type MessageboxError } from "./error.ts";
import type { Demand, Frame, Intake } from "./intake.ts";
import { leaseNow } from "./lease-clock.ts";
import { type Kept, LeaseKeeper, readClocks } from "./lease-keeper.ts";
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

  readonly #intake: Intake;
  readonly #handler: Handler;
  readonly #concurrency: number;
  readonly #onError: (error: unknown, delivery?: Delivery) => void;
  readonly #leases: LeaseKeeper;
  readonly #acksLast: boolean;
  readonly #stopping = new AbortController();
  readonly #waiting: Kept[] = [];
  readonly #turns = new Turns();
  #running = 0;
  /** Waiting, running, or being acked. */
  #unfinished = 0;
  #awaited: { count: number; resolve(): void } | undefined;
  #isConnected = false;

  constructor(intake: Intake, sources: Sources, handler: Handler, options: SubscribeOptions) {
    const { concurrency = 16, maxUnacked = Math.min(2 * concurrency, 10_000), heartbeat = "30s" } = options;
    if (![concurrency, maxUnacked].every((count) => Number.isInteger(count) && count >= 1)) {
      throw invalidArgument("concurrency and maxUnacked must be whole numbers of at least 1");
    }
    this.#intake = intake;
    this.#handler = handler;
    this.#concurrency = concurrency;
    this.#onError = options.onError ?? ((error) => console.error("Messagebox subscription:", error));
    this.#leases = new LeaseKeeper(toMs(options.renewFor ?? "1h"));
    this.#acksLast = options.ackLast === true;

    const request = {
      ...toMailboxes(sources),
      clientAcksOnRead: true,
      maxUnackedMessages: maxUnacked,
      lease: duration(options.lease),
      heartbeat: duration(heartbeat),
      owner: options.owner,
      reader: intake.reader,
      resume: true,
    };
    let onReady = (): void => {};
    const accepted = new Promise<void>((resolve) => {
      onReady = resolve;
    });
    this.closed = this.#run({ request, heartbeatMs: toMs(heartbeat), maxUnacked }, ({ expiredWhileAway }) => {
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
    asked: Pick<Demand, "request" | "heartbeatMs" | "maxUnacked">,
    onFrame: (frame: Frame) => void,
  ): Promise<void> {
    // A new connection resumes every live lease, including those that are being handled here.
    let known = new Set<string>();
    const demand: Demand = {
      ...asked,
      onOutage: this.#onError,
      onResume: () => {
        known = this.#leases.receipts();
      },
      held: () => this.#leases.receipts(),
      room: async (atLeast) => {
        await this.#unfinishedAtMost(asked.maxUnacked - atLeast);
        return asked.maxUnacked - this.#unfinished;
      },
    };
    const { signal } = this.#stopping;
    signal.addEventListener("abort", () => this.#release(this.#takeUnstarted()));
    try {
      for await (const frame of this.#intake.frames(demand, signal)) {
        this.#isConnected = true;
        this.#accept(frame, known);
        onFrame(frame);
      }
    } finally {
      // When the server has ended it, the leases may be a newer stream's, so they are left alone.
      if (!signal.aborted) for (const kept of this.#takeUnstarted()) this.#finish(kept);
      await this.#unfinishedAtMost(0);
      this.#leases.stop();
    }
    if (this.#isConnected) await this.#intake.letGo().catch(this.#onError);
  }

  async #unfinishedAtMost(count: number): Promise<void> {
    if (this.#unfinished > count) {
      await new Promise<void>((resolve) => {
        this.#awaited = { count, resolve };
      });
    }
  }

  #accept({ deliveries, sentAfter }: Frame, known: ReadonlySet<string>): void {
    const now = readClocks();
    for (const each of deliveries) {
      if (known.has(each.receipt)) continue;
      this.#unfinished += 1;
      const ageMs = sentAfter ? Math.max(now.lease - sentAfter(each), 0) : 0;
      const kept = this.#leases.keep(new Delivery(this.#intake.callsFor(each), each), each, now, ageMs);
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
    this.#running += 1;
    const acksFirst = kept.ackFirst && !this.#acksLast;
    try {
      await (acksFirst ? delivery.ack() : leaseNow() >= kept.endsAt && this.#leases.confirm(kept));
      kept.isRunning = true;
      await this.#handler(delivery);
    } catch (error) {
      failure = { error: error ?? "failed" };
    }
    this.#running -= 1;
    // What was acked first does not come back, so its failure holds up nothing.
    const isHandled = acksFirst ? kept.isRunning : !failure && !delivery.isGivenBack;
    const next = isHandled ? this.#turns.next(kept) : undefined;
    if (next) this.#waiting.push(next);
    const overtaken = isHandled ? undefined : this.#turns.break(kept);
    this.#startHandlers();
    try {
      // A handler that gave up because its lease was lost has met a bad signal, which is no failure.
      const how = delivery.isLost ? undefined : failure;
      if (kept.isRunning) await (delivery.settling ?? (failure ? delivery.release(how) : delivery.ack()));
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
    if (--this.#unfinished === this.#awaited?.count) this.#awaited.resolve();
  }
}
