import { type Clock, second } from "../base/clock.ts";
import type { Reader } from "./reader.ts";

/** Smaller replies never wait. */
const largeBytes = 64 * 1024;
const maxSending = 64;
/** After this a reader that does not read gives way to the next. */
const turnMs = 10 * second;

/**
 * Lets only so many large replies be on their way at once. Readers share a publication's body, but
 * each reply is a copy of it, and ten thousand of those together would exhaust the server's memory.
 */
export class SendQueue {
  readonly #clock: Clock;
  readonly #waiting = new Set<Reader>();
  /** With the function that cancels each one's timer. */
  readonly #sending = new Map<Reader, () => void>();

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  /** Whether the reader may send its outbox now. If not, it is queued, and its bell rings on its turn. */
  maySend(reader: Reader): boolean {
    if (this.#sending.has(reader) || !reader.hasWaiting(largeBytes)) return true;
    this.#waiting.add(reader);
    this.#admit();
    if (this.#sending.has(reader)) return true;
    reader.holdUp();
    return false;
  }

  /** The reply has left, or never will. */
  leave(reader: Reader): void {
    this.#sending.get(reader)?.();
    this.#sending.delete(reader);
    this.#waiting.delete(reader);
    this.#admit();
  }

  #admit(): void {
    for (const reader of this.#waiting) {
      if (this.#sending.size >= maxSending) return;
      this.#waiting.delete(reader);
      this.#sending.set(
        reader,
        this.#clock.at(this.#clock.now() + turnMs, () => this.leave(reader)),
      );
      reader.bell.ring();
    }
  }
}
