import { setImmediate } from "node:timers/promises";
import { type Batcher, batch } from "../base/batch.ts";
import { chunks } from "../base/chunks.ts";
import { groupBy } from "../base/group-by.ts";
import { asError, Refusal } from "../base/refusal.ts";
import { coalesceWithin } from "../mailbox/coalescing-rules.ts";
import { coalescesAlike } from "../mailbox/group.ts";
import { newStamp, segmentId, timeOfStamp } from "../mailbox/ids.ts";
import { type Draft, newSegment, packIntoSegments } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import {
  newVersion,
  type SegmentDocument,
  type StoredKey,
  toDocument,
  type Versioned,
} from "../store/segment-document.ts";
import { insertSegments } from "../store/segment-writes.ts";
import type { Commit } from "./basics.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { GroupKeeper } from "./group-keeper.ts";
import { type Leased, toLeased } from "./leased.ts";
import { copyIdOf, findEarlier, keyInFlux, type Placement, type Posting, repeatOf } from "./posting.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";
import { takeAhead } from "./take-shares.ts";

/** A segment on its way into the database. */
interface Insert {
  readonly mailbox: Mailbox;
  readonly state: Versioned;
  readonly document: SegmentDocument;
  readonly placements: Map<Posting, Placement>;
  readonly handOffs: Map<Share, Leased[]>;
}

type Outcomes = Map<Posting, Placement | Error>;

interface InserterParts extends Writing {
  readonly dispatcher: Dispatcher;
  readonly groups: GroupKeeper;
}

/** Of rounds in a row that settle nothing. */
const maxAttempts = 10;
const copiesPerWrite = 1000;
const earlierUnstored = new Refusal("UNAVAILABLE", "an earlier message of its group is not stored yet; try again");

/** Group commit for posts: what arrives during one write forms the next, across mailboxes. */
export class SegmentInserter {
  readonly #parts: InserterParts;
  readonly #onCommit: (commit: Commit) => void;
  readonly #postings: Batcher<Posting, Placement> = batch({
    maxItems: 5000,
    gather: setImmediate,
    maxBytes: 8 * 1024 * 1024,
    bytesOf: ({ drafts }) => drafts.reduce((sum, draft) => sum + storedBytes(draft), 0),
    run: (postings) => this.#commit(postings),
  });
  /** One write's worth of copies at a time, so that publications never fill the queue that all posts share. */
  readonly #copies: Batcher<readonly Posting[], unknown> = batch({
    maxItems: copiesPerWrite,
    maxBytes: copiesPerWrite,
    bytesOf: (copies) => copies.length,
    run: (pages) => Promise.all(pages.map((page) => Promise.all(page.map((copy) => this.insert(copy))).catch(asError))),
  });

  constructor(parts: InserterParts, onCommit: (commit: Commit) => void) {
    this.#parts = parts;
    this.#onCommit = onCommit;
  }

  /** In a group it waits for the tending too, so that a poll which follows the post finds the message. */
  insert(posting: Posting): Promise<Placement> {
    const { mailbox, group } = posting;
    const placed = this.#postings.add(posting);
    if (!group) return placed;
    return placed.then(
      (placement) => this.#parts.groups.tend(mailbox, group).then(() => placement),
      (error: Error) => Promise.reject(noteFailure(posting, error)),
    );
  }

  async insertCopies(copies: readonly Posting[]): Promise<void> {
    for (const some of chunks(copies, copiesPerWrite)) await this.#copies.add(some);
  }

  flushed(): Promise<void> {
    return this.#postings.flushed();
  }

  async #commit(postings: Posting[]): Promise<(Placement | Error)[]> {
    // A unique index accepts repeats within one document, so those are merged here.
    const byKey = groupBy(postings, (posting) =>
      posting.key ? posting.mailbox.id + posting.key.hash : (copyIdOf(posting) ?? posting),
    );
    const outcomes: Outcomes = new Map();
    let failure: Error | undefined;
    try {
      await this.#storeAll(
        [...byKey.values()].map(([first]) => first),
        outcomes,
      );
      await this.#answerRepeats(byKey.values(), outcomes);
    } catch (error) {
      failure = asError(error);
    }
    // Noted here, because the next write starts before any caller has heard of this one.
    return postings.map((posting) => outcomes.get(posting) ?? noteFailure(posting, failure ?? keyInFlux()));
  }

  async #storeAll(postings: readonly Posting[], outcomes: Outcomes): Promise<void> {
    const unsettled = (some: readonly Posting[]): Posting[] =>
      some.filter((posting) => {
        if (outcomes.has(posting)) return false;
        const failure = posting.group && posting.order.failureBefore(posting.group.key, posting.position);
        if (failure) outcomes.set(posting, failure);
        return !failure;
      });
    let pending = unsettled(postings);
    for (let attempts = 0; attempts < maxAttempts && pending.length > 0; attempts++) {
      const settledBefore = outcomes.size;
      await this.#write(pending, outcomes);
      for (const [posting, outcome] of await findEarlier(this.#parts.database, unsettled(pending))) {
        outcomes.set(posting, outcome);
        if (!(outcome instanceof Error) && outcome.count < posting.drafts.length) noteFailure(posting, earlierUnstored);
      }
      pending = unsettled(pending);
      if (outcomes.size > settledBefore) attempts = 0;
    }
  }

  async #answerRepeats(sameKeys: Iterable<[Posting, ...Posting[]]>, outcomes: Outcomes): Promise<void> {
    const unanswered: Posting[] = [];
    for (const [first, ...repeats] of sameKeys) {
      const outcome = outcomes.get(first);
      if (!outcome || outcome instanceof Error) unanswered.push(...repeats);
      else for (const repeat of repeats) outcomes.set(repeat, repeatOf(repeat, first.key?.fingerprint, outcome));
    }
    for (const [repeat, own] of await findEarlier(this.#parts.database, unanswered)) outcomes.set(repeat, own);
  }

  /** Adds the placements of what was stored. A segment with a known key in it is left out whole. */
  async #write(postings: readonly Posting[], outcomes: Outcomes): Promise<void> {
    const { clock, database, directory, editor, serverId } = this.#parts;
    const [now, version] = [clock.now(), newVersion(serverId)];
    const inserts = [...groupBy(postings, ({ mailbox, group }) => group?.key ?? mailbox.id).values()]
      .flatMap((together) =>
        packIntoSegments(
          together,
          ({ drafts }) => drafts,
          (a, b) => coalescesAlike(a.group, b.group),
        ),
      )
      .map((together) => this.#prepare(together, now, version));
    const documents = inserts.map(({ document }) => document);
    // Catching up shows whether a mailbox or reader has gone meanwhile.
    const { leftOut } = await directory.cache
      .catchUpBy((nextChange) => insertSegments(database, documents, nextChange))
      .catch((error: unknown) => {
        for (const { handOffs } of inserts)
          for (const share of handOffs.keys()) share.reader.fail(share, asError(error));
        throw error;
      });
    inserts.forEach(({ mailbox, state, placements, handOffs }, position) => {
      const isStored = !leftOut.has(position);
      for (const [share, leased] of handOffs) share.reader.receive(share, isStored ? leased : []);
      if (!isStored) return;
      for (const [posting, placement] of placements) outcomes.set(posting, placement);
      editor.learn(state);
      this.#onCommit({ mailbox, after: state.segment });
    });
  }

  #prepare(postings: readonly [Posting, ...Posting[]], now: number, version: string): Insert {
    const { mailbox, group } = postings[0];
    const moment = { now, settings: mailbox.settings };
    const stamp = postings[0].drafts[0]?.copyOf?.publicationId ?? newStamp(moment.now);
    const id = segmentId(mailbox.id, stamp);
    const drafts: Draft[] = [];
    const keys: StoredKey[] = [];
    const placements = new Map<Posting, Placement>();
    for (const posting of postings) {
      const span = { from: drafts.length, count: posting.drafts.length };
      placements.set(posting, { segmentId: id, ...span, duplicate: false });
      if (posting.key) keys.push({ ...posting.key, ...span });
      drafts.push(...posting.drafts);
    }

    let segment = coalesceWithin(newSegment(id, drafts, group, { ...moment, now: timeOfStamp(stamp) }), moment);
    // Hand-off: messages for a waiting reader are stored already leased, and delivered from memory.
    const handOffs = new Map<Share, Leased[]>();
    for (const share of this.#parts.dispatcher.offer(mailbox, [segment])) {
      const taken = takeAhead(share, segment, moment);
      segment = taken.segment;
      handOffs.set(
        share,
        toLeased(mailbox, segment, taken.result, (index) => drafts[index]),
      );
    }
    const state = { segment, version };
    return { mailbox, state, placements, handOffs, document: toDocument(mailbox, state, drafts, keys) };
  }
}

function storedBytes({ copyOf, labelBytes, size }: Draft): number {
  return 100 + (copyOf?.isShared ? labelBytes : size);
}

function noteFailure({ group, order, position }: Posting, error: Error): Error {
  if (group) order.note(group.key, position, error);
  return error;
}
