import { type Batcher, batch } from "../base/batch.ts";
import { groupBy } from "../base/group-by.ts";
import { coalesce } from "../mailbox/coalescing-rules.ts";
import type { Group } from "../mailbox/group.ts";
import { promote } from "../mailbox/order-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { advance } from "../mailbox/time-rules.ts";
import { findFirsts, findLasts } from "../store/group-queries.ts";
import { newVersion, type Versioned } from "../store/segment-document.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { Writing } from "./segment-editor.ts";
import { deliver, takeAhead } from "./take-shares.ts";

interface Untended {
  readonly mailbox: Mailbox;
  readonly group: Group;
}

/** One segment of a group, as it was read and as it is to be. */
interface Change extends Untended {
  readonly before: Versioned;
  segment: Segment;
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
  readonly #dispatcher: Dispatcher;
  readonly #untended: Batcher<Untended, boolean> = batch({ maxItems: 1000, run: (groups) => this.#tendAll(groups) });

  constructor(parts: Writing, dispatcher: Dispatcher) {
    this.#parts = parts;
    this.#dispatcher = dispatcher;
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
    const now = this.#parts.clock.now();
    const kept: Change[] = [];
    const replaced: Change[] = [];
    const longer: string[] = [];
    for (const record of records) {
      const states = lasts.get(record.group.key) ?? [];
      const moment = { now, settings: record.mailbox.settings };
      const merger = coalesce(
        states.map(({ segment }) => advance(segment, moment)),
        moment,
      );
      kept.push(...changesOf(record, states, merger.kept));
      replaced.push(...changesOf(record, states, merger.replaced));
      if (states.length === lastsPerRound && merger.replaced.length > 0) longer.push(record.group.key);
    }
    const lost = await this.#store(kept);
    const lostLater = await this.#store(replaced.filter(({ group }) => !lost.has(group.key)));
    return new Set([...lost, ...lostLater, ...longer]);
  }

  /** A new head goes to a waiting reader in the same write. Returns the keys of the groups that need another round. */
  async #promote(groups: readonly Untended[]): Promise<Set<string>> {
    const firsts = await findFirsts(this.#parts.database, keysOf(groups));
    const now = this.#parts.clock.now();
    const changes = groups.flatMap((each) => {
      const states = (firsts.get(each.group.key) ?? []).filter(({ segment }) => !segment.group?.isHead);
      const moment = { now, settings: each.mailbox.settings };
      const promoted = states.map(({ segment }) => promote(advance(segment, moment), moment));
      return changesOf(each, states, promoted);
    });
    const expired = keysOf(changes.filter(({ segment }) => !segment.group?.isHead));

    const byId = new Map(changes.map((change) => [change.segment.id, change]));
    const shares = [...groupBy(changes, ({ mailbox }) => mailbox.id).values()].flatMap((together) =>
      this.#dispatcher.offer(
        together[0].mailbox,
        together.map(({ segment }) => segment),
      ),
    );
    const takes = shares.map((share) => {
      const change = byId.get(share.segment.id) as Change;
      const taken = takeAhead(share, change.segment, { now, settings: change.mailbox.settings });
      change.segment = taken.segment;
      return { ...taken, key: change.group.key };
    });
    const storing = this.#store(changes);
    const committed = storing.then((lost) => takes.map((taken) => (lost.has(taken.key) ? undefined : taken)));
    await deliver(this.#parts, shares, committed);
    return new Set([...(await storing), ...expired]);
  }

  /** Returns the keys of the groups that lost a race. */
  async #store(changes: readonly Change[]): Promise<Set<string>> {
    const version = newVersion(this.#parts.serverId);
    const matched = await this.#parts.editor.swap(
      changes.map(({ mailbox, before, segment }) => ({ mailbox, before, after: { segment, version } })),
    );
    return new Set(keysOf(changes.filter((_, position) => !matched[position])));
  }
}

function changesOf({ mailbox, group }: Untended, states: readonly Versioned[], changed: readonly Segment[]): Change[] {
  return states.flatMap((before) => {
    const segment = changed.find(({ id }) => id === before.segment.id);
    return segment ? { mailbox, group, before, segment } : [];
  });
}

function keysOf(groups: readonly Untended[]): string[] {
  return groups.map(({ group }) => group.key);
}
