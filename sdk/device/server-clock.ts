import { leaseNow } from "../lease-clock.ts";
import { randomId } from "../random-id.ts";
import type { Store } from "./store.ts";

/** When something happened on the device, by every clock that it has. */
export interface Moment {
  readonly wall: number;
  /** The monotonic clock, which counts only within one `run` of the app, and stands still in sleep. */
  readonly tick: number;
  readonly run: string;
  /** The server's clock less the device's, when they were last compared. */
  readonly offset?: number;
  /** By the server's clock, it was no earlier than this. */
  readonly earliest?: number;
}

interface Sample {
  readonly serverTime: number;
  /** These two as the reply arrived, and so no earlier than `serverTime`. */
  readonly wall: number;
  readonly tick: number;
  /** `leaseNow()` as the call left, and so no later. */
  readonly askedAt: number;
}

/** More than the clocks of a healthy device drift apart between two samples. */
const slackMs = 2000;
const maxSampleAgeMs = 3_600_000;

/** The server's time, as far as the device can know it. The device's own date may be wrong, and may jump. */
export class ServerClock {
  readonly #store: Store;
  readonly #run = randomId();
  #sample: Sample | undefined;
  /** From an earlier run. */
  #stored: Pick<Moment, "offset" | "earliest"> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  async load(): Promise<void> {
    this.#stored = await this.#store.read("clock");
  }

  /** False once the device has slept or its date was set, which look alike from here. */
  get isFresh(): boolean {
    if (!this.#sample) return false;
    const ageMs = performance.now() - this.#sample.tick;
    return ageMs < maxSampleAgeMs && Math.abs(Date.now() - this.#sample.wall - ageMs) < slackMs;
  }

  async set(serverTime: number, askedAt: number): Promise<void> {
    this.#sample = { serverTime, askedAt, wall: Date.now(), tick: performance.now() };
    // Only a later run's estimates depend on it, and a full storage must not keep the queue from draining.
    await this.#store.write("clock", this.#known()).catch(() => {});
  }

  /** A time that the server's clock has surely reached. */
  earliestNow(): number {
    return this.#known()?.earliest ?? 0;
  }

  /** A `leaseNow()` that is surely no later than this time of the server's. */
  toLeaseTime(serverTime: number): number {
    const sample = this.#sample;
    return sample ? Math.min(sample.askedAt + serverTime - sample.serverTime - slackMs, leaseNow()) : -Infinity;
  }

  moment(): Moment {
    return { wall: Date.now(), tick: Math.ceil(performance.now()), run: this.#run, ...this.#known() };
  }

  /** The time since a moment. The device's date counts only as far as the other clocks allow. */
  ageOf({ wall, tick, run, offset, earliest = 0 }: Moment): number {
    const now = this.earliestNow();
    const latest = run === this.#run ? now - Math.max(performance.now() - tick, 0) : now;
    // If the date was set since the last comparison, that was either after the moment or before it.
    const guesses = [offset, this.#known()?.offset].flatMap((each) => (each === undefined ? [] : wall + each));
    const guess = guesses.find((time) => time > earliest - slackMs && time < latest + slackMs) ?? latest;
    return Math.round(now - Math.min(Math.max(guess, earliest), latest));
  }

  #known(): Pick<Moment, "offset" | "earliest"> | undefined {
    if (!this.#sample) return this.#stored;
    const { serverTime, wall, tick } = this.#sample;
    return { offset: serverTime - wall, earliest: Math.floor(serverTime + performance.now() - tick) };
  }
}
