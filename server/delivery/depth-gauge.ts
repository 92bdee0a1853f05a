import { LRUCache } from "lru-cache";
import { type Batcher, batch } from "../base/batch.ts";
import { second } from "../base/clock.ts";
import { groupBy } from "../base/group-by.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { depthOf } from "../store/segment-counts.ts";
import { backlogsOf } from "./backlogs.ts";
import type { Writing } from "./segment-editor.ts";

interface Reading {
  readonly id: string;
  readonly account: string;
  readonly maxDepth: number;
  /** The last count, plus what this server has admitted since. */
  depth: number;
  /** Whether the last count reached the limit. */
  wasFull: boolean;
  /** By then other servers could have filled the mailbox. */
  staleAt: number;
  /** Keeps counts of a huge backlog to a tenth of the time. */
  restsUntil: number;
}

/** Up to this limit a count is quick enough for a post to wait for. */
const maxAwaitedDepth = 100_000;
/** More than all servers together post to one mailbox. */
const maxPostsPerMs = 100;

/** Estimates how full mailboxes are, counting more often the closer one is to its limit. */
export class DepthGauge {
  readonly #parts: Writing;
  readonly #readings = new LRUCache<string, Reading>({ max: 200_000 });
  // Two queues, so that no post waits behind the count of a huge backlog.
  readonly #awaitedCounts = this.#countQueue();
  readonly #backgroundCounts = this.#countQueue();

  constructor(parts: Writing) {
    this.#parts = parts;
  }

  /** Counts each mailbox anew if its estimate is stale, or would refuse any of the messages to come. */
  async prepare(mailboxes: readonly Mailbox[], incoming: number): Promise<void> {
    const now = this.#parts.clock.now();
    const [small, deep]: [Reading[], Reading[]] = [[], []];
    let mayRefuse = false;
    for (const mailbox of mailboxes) {
      const reading = this.#readingOf(mailbox);
      const isFull = reading.depth + incoming > reading.maxDepth;
      if (!isFull && now < reading.staleAt) continue;
      if (reading.maxDepth <= maxAwaitedDepth) {
        small.push(reading);
      } else if (now >= reading.restsUntil || (isFull && !reading.wasFull)) {
        reading.restsUntil = now + 10 * second;
        deep.push(reading);
        mayRefuse ||= isFull;
      }
    }
    if (deep.length > 0) {
      const logFailure = (err: unknown): void => this.#parts.log.warn({ err }, "counting mailboxes failed");
      const counted = this.#backgroundCounts.add(deep).catch(logFailure);
      // An estimate is good enough to accept a post, but not to refuse one.
      if (mayRefuse) await counted;
    }
    if (small.length > 0) await this.#awaitedCounts.add(small);
  }

  /** How many of the messages fit. They are counted as stored. */
  admit(mailbox: Mailbox, incoming: number): number {
    const reading = this.#readingOf(mailbox);
    const admitted = Math.max(0, Math.min(incoming, reading.maxDepth - reading.depth));
    reading.depth += admitted;
    return admitted;
  }

  refund(mailbox: Mailbox, unstored: number): void {
    const reading = this.#readingOf(mailbox);
    reading.depth = Math.max(0, reading.depth - unstored);
  }

  #readingOf({ id, account, settings: { maxDepth } }: Mailbox): Reading {
    const known = this.#readings.get(id);
    if (known?.maxDepth === maxDepth) return known;
    const reading = { id, account, maxDepth, depth: 0, wasFull: false, staleAt: 0, restsUntil: 0 };
    this.#readings.set(id, reading);
    return reading;
  }

  #countQueue(): Batcher<Reading[], void> {
    return batch({
      maxItems: 1000,
      maxBytes: 100_000,
      bytesOf: (readings) => readings.length,
      run: async (wanted) => {
        for (const [account, readings] of groupBy(new Set(wanted.flat()), (reading) => reading.account)) {
          await this.#count(account, readings);
        }
        return [];
      },
    });
  }

  async #count(account: string, readings: readonly Reading[]): Promise<void> {
    const { clock } = this.#parts;
    const startedAt = clock.now();
    const depthsBefore = readings.map(({ depth }) => depth);
    const backlogOf = await backlogsOf(
      this.#parts,
      account,
      readings.map(({ id }) => id),
    );
    const now = clock.now();
    readings.forEach((reading, position) => {
      reading.depth += depthOf(backlogOf(reading.id)) - (depthsBefore[position] ?? 0);
      reading.wasFull = reading.depth >= reading.maxDepth;
      reading.staleAt = now + second + (reading.maxDepth - reading.depth) / maxPostsPerMs;
      reading.restsUntil = now + Math.max(second, 10 * (now - startedAt));
    });
  }
}
