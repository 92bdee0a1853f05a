import { groupBy } from "../base/group-by.ts";
import { liveLease } from "../mailbox/run.ts";
import { runAt, type Segment } from "../mailbox/segment.ts";
import { type Leased, sizeOf } from "./leased.ts";
import { amountOf, type Reader } from "./reader.ts";
import type { SegmentWatch } from "./segment-watch.ts";

/** Frees a stream's room as the leases that it was sent end, by whatever cause and through whichever server. */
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
    for (const [segmentId, messages] of groupBy(frame, ({ segment }) => segment.id)) {
      if (messages[0].run.state === "leased") this.#follow(segmentId, messages.map(toHeld));
      else this.#reader.free(amountOf(messages));
    }
  }

  clear(): void {
    for (const stop of this.#stops) stop();
    this.#stops.clear();
  }

  #follow(segmentId: string, sent: Held[]): void {
    let held = sent;
    const stop = this.#watch.watch(segmentId, {
      isWaiting: () => !this.#reader.hasRoom,
      changed: (segment) => {
        const ended = { messages: 0, bytes: 0 };
        held = held.filter((message) => {
          if (segment && isStillHeld(segment, message)) return true;
          ended.messages += 1;
          ended.bytes += message.size;
          return false;
        });
        if (held.length === 0 && this.#stops.delete(stop)) stop();
        this.#reader.free(ended);
      },
    });
    this.#stops.add(stop);
  }
}

/** Without the content, which would otherwise stay in memory for as long as the lease. */
interface Held {
  readonly index: number;
  readonly leaseId: string | undefined;
  readonly size: number;
}

function toHeld(message: Leased): Held {
  return { index: message.index, leaseId: message.run.lease?.id, size: sizeOf(message) };
}

function isStillHeld(segment: Segment, { index, leaseId }: Held): boolean {
  const run = runAt(segment, index);
  return run !== undefined && liveLease(run)?.id === leaseId;
}
