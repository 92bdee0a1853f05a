import { setImmediate } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { type Batcher, batch } from "../base/batch.ts";
import { groupBy } from "../base/group-by.ts";
import { Refusal } from "../base/refusal.ts";
import type { Group } from "../mailbox/group.ts";
import { needsTending } from "../mailbox/order-rules.ts";
import { hasEnded } from "../mailbox/run.ts";
import { messageNotFound, type Rule, type Segment, type Step, type Stepped } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { stepMessages } from "../mailbox/step-messages.ts";
import { advance } from "../mailbox/time-rules.ts";
import { newVersion, type Versioned } from "../store/segment-document.ts";
import { readStates } from "../store/segment-reads.ts";
import { type Swap, swapSegments } from "../store/segment-writes.ts";
import type { Basics, Commit } from "./basics.ts";
import type { ContentReads } from "./content-reads.ts";

export interface Writing extends Basics {
  readonly editor: SegmentEditor;
  readonly contents: ContentReads;
}

export interface Edited<Result> {
  readonly segment: Segment;
  readonly result: Result;
  /** Set if the write gave the segment's group something to do. */
  readonly untended: Group | null;
}

export interface MailboxSwap extends Swap {
  readonly mailbox: Mailbox;
}

export interface EditorHooks {
  onCommit(commit: Commit): void;
  tend(mailbox: Mailbox, group: Group): Promise<unknown>;
}

interface Edit {
  readonly mailbox: Mailbox;
  readonly segmentId: string;
  readonly rule: Rule<unknown>;
}

interface Attempt extends MailboxSwap {
  readonly results: Map<Edit, unknown>;
}

/** Each lost race is another server's progress, so this many in a row means that something is wrong. */
const maxAttempts = 100;

/**
 * The one way to change a stored segment: apply pure rules to its last known state, and store the
 * result by compare-and-set. Edits that arrive during a write share the next one.
 */
export class SegmentEditor {
  readonly #basics: Basics;
  readonly #hooks: EditorHooks;
  readonly #edits: Batcher<Edit, Edited<unknown> | undefined> = batch({
    maxItems: 1000,
    // An ack frees room, and the claim that fills it then shares the ack's write.
    gather: setImmediate,
    run: (edits) => this.#commit(edits),
  });
  /** Only a guess that saves a read: a wrong one loses the compare-and-set. */
  readonly #known = new LRUCache<string, Versioned>({ maxSize: 64 * 1024 * 1024, sizeCalculation: roughBytes });

  constructor(basics: Basics, hooks: EditorHooks) {
    this.#basics = basics;
    this.#hooks = hooks;
  }

  /**
   * Resolves after the majority commit, or with undefined if there is no such segment. It waits for the
   * segment's group too, so that a poll which follows an ack finds the next message.
   */
  async edit<Result>(mailbox: Mailbox, segmentId: string, rule: Rule<Result>): Promise<Edited<Result> | undefined> {
    const edited = await this.#edits.add({ mailbox, segmentId, rule });
    if (edited?.untended) await this.#hooks.tend(mailbox, edited.untended);
    return edited as Edited<Result> | undefined;
  }

  /** One try, for changes that rest on what the caller has read of other segments. Says which were stored. */
  async swap(swaps: readonly MailboxSwap[]): Promise<boolean[]> {
    if (swaps.length === 0) return [];
    const { database, directory } = this.#basics;
    for (const { before } of swaps) this.forget(before.segment.id);
    // The look at the change log shows whether a reader has lost its right, through whichever server.
    const { matchedIds } = await directory.cache.catchUpBy((nextChange) => swapSegments(database, swaps, nextChange));
    const matched = swaps.map(({ before }) => matchedIds.has(before.segment.id));
    for (const { mailbox, before, after } of swaps.filter((_, position) => matched[position])) {
      const { segment } = after;
      if (!segment.runs.every(hasEnded)) this.#known.set(segment.id, after);
      if (after !== before) this.#hooks.onCommit({ mailbox, before: before.segment, after: segment });
    }
    return matched;
  }

  /** Gives one outcome for each index. */
  async step(
    mailbox: Mailbox,
    segmentId: string,
    indexes: readonly number[],
    step: Step,
  ): Promise<(Stepped | Refusal)[]> {
    const edited = await this.edit(mailbox, segmentId, stepMessages(indexes, step));
    return edited?.result ?? indexes.map(messageNotFound);
  }

  /** Stores what time has done to the segment. */
  async refresh(mailbox: Mailbox, segmentId: string): Promise<Segment | undefined> {
    return (await this.edit(mailbox, segmentId, (segment) => ({ segment, result: undefined })))?.segment;
  }

  /** Takes a state that the caller has read anyway. One already known came from a write, and may be newer. */
  learn(state: Versioned): void {
    if (!this.#known.has(state.segment.id)) this.#known.set(state.segment.id, state);
  }

  /** It may be outdated, or not committed yet. */
  lastKnown(segmentId: string): Segment | undefined {
    return this.#known.get(segmentId)?.segment;
  }

  forget(segmentId: string): void {
    this.#known.delete(segmentId);
  }

  flushed(): Promise<void> {
    return this.#edits.flushed();
  }

  async #commit(edits: Edit[]): Promise<(Edited<unknown> | Error | undefined)[]> {
    const pending = groupBy(edits, (edit) => edit.segmentId);
    const outcomes = new Map<Edit, Edited<unknown> | Error>();
    for (let round = 0; round < maxAttempts && pending.size > 0; round++) {
      const states = await this.#statesOf([...pending.keys()]);
      const attempts: Attempt[] = [];
      // One time and one version for all, so that segments which change alike get the same update.
      const [now, version] = [this.#basics.clock.now(), newVersion(this.#basics.serverId)];
      for (const [id, group] of pending) {
        const state = states.get(id);
        if (state) attempts.push(apply(state, group, now, version));
        else pending.delete(id);
      }
      const matched = await this.swap(attempts);
      for (const { before, after, results } of attempts.filter((_, position) => matched[position])) {
        const { segment } = after;
        const untended = needsTending(before.segment, segment) ? segment.group : null;
        pending.delete(segment.id);
        for (const [edit, result] of results) outcomes.set(edit, { segment, result, untended });
      }
    }
    for (const edit of [...pending.values()].flat()) {
      outcomes.set(edit, new Refusal("OVERLOADED", "other servers keep changing these messages; try again"));
    }
    return edits.map((edit) => outcomes.get(edit));
  }

  async #statesOf(ids: readonly string[]): Promise<Map<string, Versioned | undefined>> {
    const states = new Map(ids.map((id) => [id, this.#known.get(id)]));
    const unknown = ids.filter((id) => !states.get(id));
    if (unknown.length === 0) return states;
    for (const state of await readStates(this.#basics.database, unknown, "uncommitted")) {
      states.set(state.segment.id, state);
    }
    return states;
  }
}

function apply(before: Versioned, edits: readonly [Edit, ...Edit[]], now: number, version: string): Attempt {
  const results = new Map<Edit, unknown>();
  let { segment } = before;
  for (const edit of edits) {
    const moment = { now, settings: edit.mailbox.settings };
    const applied = edit.rule(advance(segment, moment), moment);
    segment = applied.segment;
    results.set(edit, applied.result);
  }
  const after = segment === before.segment ? before : { segment, version };
  return { mailbox: edits[0].mailbox, before, after, results };
}

function roughBytes({ segment }: Versioned): number {
  const events = segment.runs.reduce((sum, run) => sum + run.timeline.length, 0);
  return 500 + 8 * segment.sizes.length + 400 * segment.runs.length + 200 * events;
}
