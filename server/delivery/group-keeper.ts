import { type Batcher, batch } from "../base/batch.ts";
import { coalesce } from "../mailbox/coalescing-rules.ts";
import type { Group } from "../mailbox/group.ts";
import { promote } from "../mailbox/order-rules.ts";
import type { Moment } from "../mailbox/run.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { advance } from "../mailbox/time-rules.ts";
import { findFirsts, findLasts } from "../store/group-queries.ts";
import { newVersion, type Versioned } from "../store/segment-document.ts";
import type { MailboxSwap, Writing } from "./segment-editor.ts";

interface Untended {
  readonly mailbox: Mailbox;
  readonly group: Group;
}

interface GroupSwap extends MailboxSwap {
  readonly key: string;
}

/** What is left after these stays flagged, for the sweep. */
const maxRounds = 20;
/** More than concurrent posts leave for one record. */
const lastsPerRound = 100;

/**
 * Coalesces records, and gives each group a head. A writer reads its group only after its own commit, so
 * of two that race at least one sees both writes. A unique index keeps a second head out.
 */
export class GroupKeeper {
  readonly #parts: Writing;
  readonly #untended: Batcher<Untended, boolean> = batch({ maxItems: 1000, run: (groups) => this.#tendAll(groups) });

  constructor(parts: Writing) {
    this.#parts = parts;
  }

  /** Says whether nothing is left to do. It never fails, since the caller's own write has succeeded. */
  tend(mailbox: Mailbox, group: Group): Promise<boolean> {
    return this.#untended.add({ mailbox, group }).catch(() => false);
  }

  flushed(): Promise<void> {
    return this.#untended.flushed();
  }

  async #tendAll(groups: Untended[]): Promise<boolean[]> {
    let pending = new Map(groups.map((each) => [each.group.key, each]));
    try {
      for (let round = 0; round < maxRounds && pending.size > 0; round++) {
        const all = [...pending.values()];
        const unmerged = await this.#coalesce(all.filter(({ group }) => group.coalescing !== "none"));
        const headless = await this.#promote(all.filter(({ group }) => !unmerged.has(group.key)));
        pending = new Map([...pending].filter(([key]) => unmerged.has(key) || headless.has(key)));
      }
    } catch (err) {
      this.#parts.log.warn({ err }, "tending groups failed");
    }
    return groups.map(({ group }) => !pending.has(group.key));
  }

  /** Returns the keys of the records that need another round. */
  async #coalesce(records: readonly Untended[]): Promise<Set<string>> {
    const lasts = await findLasts(this.#parts.database, keysOf(records), lastsPerRound);
    const kept: GroupSwap[] = [];
    const replaced: GroupSwap[] = [];
    const longer: string[] = [];
    for (const record of records) {
      const states = lasts.get(record.group.key) ?? [];
      const moment = this.#momentOf(record);
      const merger = coalesce(
        states.map(({ segment }) => advance(segment, moment)),
        moment,
      );
      kept.push(...this.#swapsOf(record, states, merger.kept));
      replaced.push(...this.#swapsOf(record, states, merger.replaced));
      if (states.length === lastsPerRound && merger.replaced.length > 0) longer.push(record.group.key);
    }
    const lost = await this.#store(kept);
    const lostLater = await this.#store(replaced.filter(({ key }) => !lost.has(key)));
    return new Set([...lost, ...lostLater, ...longer]);
  }

  /** Returns the keys of the groups that need another round. */
  async #promote(groups: readonly Untended[]): Promise<Set<string>> {
    const firsts = await findFirsts(this.#parts.database, keysOf(groups));
    const swaps = groups.flatMap((each) => {
      const states = (firsts.get(each.group.key) ?? []).filter(({ segment }) => !segment.group?.isHead);
      const moment = this.#momentOf(each);
      const promoted = states.map(({ segment }) => promote(advance(segment, moment), moment));
      return this.#swapsOf(each, states, promoted);
    });
    const expired = swaps.filter(({ after }) => !after.segment.group?.isHead).map(({ key }) => key);
    return new Set([...(await this.#store(swaps)), ...expired]);
  }

  #momentOf({ mailbox }: Untended): Moment {
    return { now: this.#parts.clock.now(), settings: mailbox.settings };
  }

  #swapsOf({ mailbox, group }: Untended, states: readonly Versioned[], changed: readonly Segment[]): GroupSwap[] {
    return states.flatMap((before) => {
      const segment = changed.find(({ id }) => id === before.segment.id);
      return segment
        ? { key: group.key, mailbox, before, after: { segment, version: newVersion(this.#parts.serverId) } }
        : [];
    });
  }

  /** Returns the keys of the groups that lost a race. */
  async #store(swaps: readonly GroupSwap[]): Promise<Set<string>> {
    const matched = await this.#parts.editor.swap(swaps);
    return new Set(swaps.filter((_, position) => !matched[position]).map(({ key }) => key));
  }
}

function keysOf(groups: readonly Untended[]): string[] {
  return groups.map(({ group }) => group.key);
}
