import { Bell } from "../base/bell.ts";
import { second } from "../base/clock.ts";
import { asError, isRetryable } from "../base/refusal.ts";
import type { Engine } from "../delivery/parts.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import type { Destinations } from "./destinations.ts";
import { Health } from "./health.ts";
import { ListenerClient } from "./listener-client.ts";
import { openListenerReader } from "./listener-reader.ts";
import { Pace } from "./pace.ts";
import type { Packager } from "./packager.ts";
import { isCurrent, push } from "./push.ts";

/** Serves one revision of one listener: pushes until it fails, waits out the back-off, and pushes again. */
export class Pusher {
  readonly listener: ListenerRecord;
  /** Resolves after `stop`, once its requests have ended. */
  readonly stopped: Promise<void>;
  readonly #engine: Engine;
  readonly #client: ListenerClient;
  readonly #health: Health;
  readonly #maxBatchSize: number;
  readonly #stopping = new AbortController();
  readonly #bell = new Bell();

  /** It starts `after` the one before it has stopped, so that the cap on requests holds. */
  constructor(
    engine: Engine,
    listener: ListenerRecord,
    packager: Packager,
    destinations: Destinations,
    after?: Pusher,
  ) {
    this.listener = listener;
    this.#engine = engine;
    this.#client = new ListenerClient(engine.clock, listener, packager, destinations);
    this.#health = new Health(engine, listener);
    this.#maxBatchSize = Math.min(listener.batchSize, packager.maxMessages ?? Infinity);
    this.stopped = Promise.resolve(after?.stopped).then(() => this.#run());
  }

  stop(): void {
    this.#stopping.abort();
    this.#bell.ring();
  }

  /** For a server that cannot wait for the requests under way. */
  cut(): Promise<void> {
    return this.#client.close();
  }

  async #run(): Promise<void> {
    const { clock, log } = this.#engine;
    let restUntil = 0;
    while (!this.#stopping.signal.aborted) {
      const startAt = Math.max(restUntil, this.#health.retryAt);
      if (clock.now() < startAt) {
        await this.#bell.wait(clock, startAt);
        continue;
      }
      const mayGoOn = await this.#pushOnce().catch((err: unknown) => {
        if (!this.#stopping.signal.aborted) log.warn({ err, listener: this.listener.name }, "pushing failed");
        return false;
      });
      if (!mayGoOn) restUntil = clock.now() + second;
    }
    await this.#client.close();
  }

  /** Returns false if this revision is outdated, and about to be stopped. */
  async #pushOnce(): Promise<boolean> {
    const [engine, listener, health, { signal }] = [this.#engine, this.listener, this.#health, this.#stopping];
    const pace = new Pace(listener.maxInFlight, this.#maxBatchSize);
    const reader = await openListenerReader(engine, listener, pace, signal).catch(asError);
    if (reader instanceof Error) {
      if (isRetryable(reader)) throw reader;
      await health.failed(reader.message, 0);
      return true;
    }
    const failure = await push({ engine, listener, reader, client: this.#client, health, pace });
    if (failure && !signal.aborted) await health.failed(failure.error, failure.retryAfterMs);
    return isCurrent({ reader, listener });
  }
}
