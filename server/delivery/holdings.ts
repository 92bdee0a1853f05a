import { groupBy } from "../base/group-by.ts";
import { liveLease } from "../mailbox/run.ts";
import { runAt } from "../mailbox/segment.ts";
import { amountOf, type Leased } from "./leased.ts";
import type { Reader } from "./reader.ts";
import type { SegmentWatch } from "./segment-watch.ts";

/**
 * Frees a stream's room as the leases that it was sent end, by whatever cause and through whichever server.
 * An ack frees it on arrival, since the reader has finished with the message whether or not the write succeeds.
 */
export class Holdings {
  readonly #watch: SegmentWatch;
  readonly #reader: Reader;
  readonly #stops = new Set<() => void>();

  constructor(watch: SegmentWatch, reader: Reader) {
    this.#watch = watch;
    this.#reader = reader;
  }

  add(frame: readonly Leased[]): void {
    if (this.#reader.closed) return;
    for (const messages of groupBy(frame, ({ run }) => run).values()) {
      if (messages[0].run.state === "leased") this.#follow(messages);
      else this.#reader.free(amountOf(messages));
    }
  }

  clear(): void {
    for (const stop of this.#stops) stop();
    this.#stops.clear();
  }

  /** Keeps only indexes and sizes, or the content would stay in memory for as long as the lease. */
  #follow(underOneLease: readonly [Leased, ...Leased[]]): void {
    const { id, sizes } = underOneLease[0].segment;
    const { lease } = underOneLease[0].run;
    const held = new Set(underOneLease.map(({ index }) => index));
    const free = (indexes: readonly number[]): void => {
      const ended = { messages: 0, bytes: 0 };
      for (const index of indexes) {
        if (!held.delete(index)) continue;
        ended.messages += 1;
        ended.bytes += sizes[index] ?? 0;
      }
      if (held.size === 0 && this.#stops.delete(stop)) stop();
      this.#reader.free(ended);
    };
    const stop = this.#watch.watch(id, {
      isWaiting: () => !this.#reader.hasRoom,
      acking({ leaseId, endpointId }, indexes) {
        if (leaseId === lease?.id && endpointId === lease.endpointId) free(indexes);
      },
      changed(segment) {
        const isOver = (index: number): boolean => {
          const run = segment && runAt(segment, index);
          return !run || liveLease(run)?.id !== lease?.id;
        };
        free([...held].filter(isOver));
      },
    });
    this.#stops.add(stop);
  }
}
