import type { MessageboxError } from "../error.ts";
import type { LinkState } from "./connection.ts";
import { parkedSlots } from "./parking.ts";
import type { Parts } from "./parts.ts";

export interface DeviceStatus {
  readonly link: LinkState;
  /** The posts, acks and responses that wait to be sent. */
  readonly unsent: number;
  /** When the oldest of them was made, by the device's clock. */
  readonly oldest: Date | undefined;
  readonly parked: number;
  /** Why the link is `offline` or `revoked`. */
  readonly error: MessageboxError | undefined;
}

export type StatusListener = (status: DeviceStatus) => void;

/** Keeps the status, which stays the same object until it changes, and tells its listeners. */
export class StatusBoard {
  readonly #parts: Parts;
  readonly #listeners = new Set<StatusListener>();
  #status: DeviceStatus;
  #told: DeviceStatus;
  #isStale = false;
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#status = statusOf(parts);
    this.#told = this.#status;
  }

  get status(): DeviceStatus {
    if (this.#isStale) {
      const latest = statusOf(this.#parts);
      if (summary(latest) !== summary(this.#status)) this.#status = latest;
      this.#isStale = false;
    }
    return this.#status;
  }

  listen(listener: StatusListener): () => void {
    const own: StatusListener = (status) => listener(status);
    this.#listeners.add(own);
    return () => void this.#listeners.delete(own);
  }

  /** Counting walks the queue, so a burst of changes is told once. */
  changed(): void {
    this.#isStale = true;
    if (this.#listeners.size > 0) this.#timer ??= setTimeout(() => this.#tell());
  }

  close(): void {
    clearTimeout(this.#timer);
    this.#listeners.clear();
  }

  #tell(): void {
    this.#timer = undefined;
    if (this.status === this.#told) return;
    this.#told = this.status;
    for (const listener of [...this.#listeners]) {
      try {
        listener(this.#told);
      } catch (error) {
        this.#parts.onError(error);
      }
    }
  }
}

function statusOf(parts: Parts): DeviceStatus {
  const { shelves, identity, connection } = parts;
  const unsent = [...shelves.on("posts").values(), ...shelves.on("answers").values()].filter((slot) =>
    identity.owns(slot),
  );
  return {
    link: connection.state,
    unsent: unsent.length,
    oldest:
      unsent.length > 0 ? new Date(unsent.reduce((oldest, { time }) => Math.min(oldest, time), Infinity)) : undefined,
    parked: parkedSlots(parts).length,
    error: connection.error,
  };
}

function summary({ error, ...counts }: DeviceStatus): string {
  return JSON.stringify([counts, error?.message]);
}
