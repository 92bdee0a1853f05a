import { LRUCache } from "lru-cache";
import { shareRuns } from "../base/batch.ts";
import { second } from "../base/clock.ts";
import { openStates } from "../mailbox/run.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { countBacklog } from "../store/segment-counts.ts";
import type { Writing } from "./segment-editor.ts";
import { sweep } from "./sweep.ts";

interface Reading {
  mailbox: Mailbox;
  /** The last count, plus what this server has admitted since. */
  depth: number;
  /** By then other servers could have filled the mailbox. */
  staleAt: number;
  /** Keeps counts of a huge backlog to a tenth of the time. */
  restsUntil: number;
  recount(): Promise<void>;
}

/** Up to this limit a count is quick enough for a post to wait for. */
const maxAwaitedDepth = 100_000;
/** More than all servers together post to one mailbox. */
const maxPostsPerMs = 100;

/** Estimates how full mailboxes are, counting more often the closer one is to its limit. */
export class DepthGauge {
  readonly #parts: Writing;
  readonly #readings = new LRUCache<string, Reading>({ max: 200_000 });

  constructor(parts: Writing) {
    this.#parts = parts;
  }

  /** Counts anew if the estimate is stale, or would refuse any of the messages to come. */
  async prepare(mailbox: Mailbox, incoming: number): Promise<void> {
    const reading = this.#readingOf(mailbox);
    const { maxDepth } = mailbox.settings;
    const now = this.#parts.clock.now();
    if (now < reading.staleAt && reading.depth + incoming <= maxDepth) return;
    if (maxDepth <= maxAwaitedDepth) return reading.recount();
    if (now < reading.restsUntil) return;
    reading.restsUntil = now + 10 * second;
    reading.recount().catch((err: unknown) => this.#parts.log.warn({ err }, "counting a mailbox failed"));
  }

  /** How many of the messages fit. They are counted as stored. */
  admit(mailbox: Mailbox, incoming: number): number {
    const reading = this.#readingOf(mailbox);
    const admitted = Math.max(0, Math.min(incoming, mailbox.settings.maxDepth - reading.depth));
    reading.depth += admitted;
    return admitted;
  }

  refund(mailbox: Mailbox, unstored: number): void {
    const reading = this.#readingOf(mailbox);
    reading.depth = Math.max(0, reading.depth - unstored);
  }

  #readingOf(mailbox: Mailbox): Reading {
    let reading = this.#readings.get(mailbox.id);
    if (reading?.mailbox.settings.maxDepth !== mailbox.settings.maxDepth) {
      const fresh: Reading = {
        mailbox,
        depth: 0,
        staleAt: 0,
        restsUntil: 0,
        recount: shareRuns(() => this.#count(fresh)),
      };
      this.#readings.set(mailbox.id, fresh);
      reading = fresh;
    }
    return reading;
  }

  async #count(reading: Reading): Promise<void> {
    const { database, clock } = this.#parts;
    const { mailbox } = reading;
    const startedAt = clock.now();
    const depthBefore = reading.depth;
    await sweep(this.#parts, { account: mailbox.account, mailboxIds: [mailbox.id] });
    const backlog = await countBacklog(database, mailbox);
    const now = clock.now();
    reading.depth += openStates.reduce((sum, state) => sum + backlog[state], 0) - depthBefore;
    reading.staleAt = now + second + (mailbox.settings.maxDepth - reading.depth) / maxPostsPerMs;
    reading.restsUntil = now + Math.max(second, 10 * (now - startedAt));
  }
}
