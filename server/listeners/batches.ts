import { groupBy } from "../base/group-by.ts";
import { amountOf, type Leased, turnOf } from "../delivery/leased.ts";
import { limits } from "../mailbox/limits.ts";

/** A batch leaves this long before a message of it would expire. */
const expiryMarginMs = 1000;

/** Leased messages that wait for their request. A turn stays together, which keeps its group in order. */
export class Batches {
  readonly #units: Leased[][] = [];

  add(messages: readonly Leased[]): void {
    for (const unit of groupBy(messages, (message) => turnOf(message) || message).values()) this.#units.push(unit);
  }

  /** When the next batch should leave. The wait counts from the post, so that a backlog never waits again. */
  dueAt(size: number, waitMs: number): number {
    const first = this.#units[0]?.[0];
    if (!first) return Infinity;
    if (waitMs === 0 || this.#next(size).isFull) return 0;
    const expiresAt = Math.min(...this.#units.flat().map(({ run }) => run.expiresAt));
    return Math.min(first.run.placeAt + waitMs, expiresAt - expiryMarginMs);
  }

  take(size: number): Leased[] {
    return this.#units.splice(0, this.#next(size).units).flat();
  }

  takeAll(): Leased[] {
    return this.#units.splice(0).flat();
  }

  #next(size: number): { units: number; isFull: boolean } {
    let [units, messages, bytes] = [0, 0, 0];
    for (const unit of this.#units) {
      messages += unit.length;
      bytes += amountOf(unit).bytes;
      if (units > 0 && (messages > size || bytes > limits.messageBytes)) return { units, isFull: true };
      units += 1;
    }
    return { units, isFull: messages >= size || bytes >= limits.messageBytes };
  }
}
