import { type Batcher, batch } from "../base/batch.ts";
import { groupBy } from "../base/group-by.ts";
import { asError, Refusal } from "../base/refusal.ts";
import { keyReused, type PostKey } from "../mailbox/fingerprint.ts";
import { newStamp, segmentId, timeOfStamp } from "../mailbox/ids.ts";
import { readyRuns, take } from "../mailbox/lease-rules.ts";
import { checkLabels } from "../mailbox/message.ts";
import { type Draft, newSegment, packIntoSegments } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import {
  newVersion,
  type SegmentDocument,
  type StoredKey,
  toDocument,
  type Versioned,
} from "../store/segment-document.ts";
import { findKeys } from "../store/segment-reads.ts";
import { insertSegments } from "../store/segment-writes.ts";
import type { Commit } from "./basics.ts";
import type { Dispatcher } from "./dispatcher.ts";
import { type Leased, toLeased } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";

/** Messages that are stored side by side, all or none, under at most one key. They fit one segment. */
export interface Posting {
  readonly mailbox: Mailbox;
  readonly drafts: readonly Draft[];
  readonly key: PostKey | undefined;
}

/** Where a posting lies: just stored, or since the first time that its key was used. */
export interface Placement {
  readonly segmentId: string;
  readonly from: number;
  readonly count: number;
  readonly duplicate: boolean;
}

/** A segment on its way into the database. */
interface Insert {
  readonly mailbox: Mailbox;
  readonly state: Versioned;
  readonly document: SegmentDocument;
  readonly placements: Map<Posting, Placement>;
  readonly handOffs: Map<Share, Leased[]>;
}

/** A collision whose key cannot be found was rolled back or has just been removed, and that is rare. */
const maxAttempts = 10;
const copiesPerWrite = 1000;

/** Group commit for posts: what arrives during one write forms the next, across mailboxes. */
export class SegmentInserter {
  readonly #parts: Writing;
  readonly #dispatcher: Dispatcher;
  readonly #onCommit: (commit: Commit) => void;
  readonly #postings: Batcher<Posting, Placement> = batch({
    maxItems: 5000,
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

  constructor(parts: Writing, dispatcher: Dispatcher, onCommit: (commit: Commit) => void) {
    this.#parts = parts;
    this.#dispatcher = dispatcher;
    this.#onCommit = onCommit;
  }

  insert(posting: Posting): Promise<Placement> {
    return this.#postings.add(posting);
  }

  async insertCopies(copies: readonly Posting[]): Promise<void> {
    for (let from = 0; from < copies.length; from += copiesPerWrite) {
      await this.#copies.add(copies.slice(from, from + copiesPerWrite));
    }
  }

  /** The committed placements of those postings whose keys are known. */
  async findEarlier(postings: readonly Posting[]): Promise<Map<Posting, Placement | Refusal>> {
    const earlier = new Map<Posting, Placement | Refusal>();
    const keyed = postings.filter((posting) => posting.key);
    for (const [mailboxId, group] of groupBy(keyed, (posting) => posting.mailbox.id)) {
      const found = await findKeys(
        this.#parts.database,
        mailboxId,
        group.map(({ key }) => key?.hash ?? ""),
      );
      const byHash = new Map(found.map((key) => [key.hash, key]));
      for (const posting of group) {
        const first = byHash.get(posting.key?.hash ?? "");
        if (first) earlier.set(posting, repeatOf(posting, first.fingerprint, first));
      }
    }
    return earlier;
  }

  flushed(): Promise<void> {
    return this.#postings.flushed();
  }

  async #commit(postings: Posting[]): Promise<(Placement | Error)[]> {
    // A unique index accepts repeats within one document, so those are merged here.
    const byKey = groupBy(postings, (posting) => (posting.key ? posting.mailbox.id + posting.key.hash : posting));
    const outcomes = new Map<Posting, Placement | Error>();
    let pending = [...byKey.values()].map(([first]) => first);
    for (let round = 0; round < maxAttempts && pending.length > 0; round++) {
      for (const [posting, placement] of await this.#write(pending)) outcomes.set(posting, placement);
      pending = pending.filter((posting) => !outcomes.has(posting));
      for (const [posting, outcome] of await this.findEarlier(pending)) outcomes.set(posting, outcome);
      pending = pending.filter((posting) => !outcomes.has(posting));
    }
    for (const [first, ...repeats] of byKey.values()) {
      const outcome = outcomes.get(first);
      if (outcome instanceof Error)
        for (const [repeat, own] of await this.findEarlier(repeats)) outcomes.set(repeat, own);
      else if (outcome)
        for (const repeat of repeats) outcomes.set(repeat, repeatOf(repeat, first.key?.fingerprint, outcome));
    }
    return postings.map(
      (posting) => outcomes.get(posting) ?? new Refusal("UNAVAILABLE", "the key is in flux; try again"),
    );
  }

  /** Returns the placements of what was stored. A segment with a known key in it is left out whole. */
  async #write(postings: readonly Posting[]): Promise<Map<Posting, Placement>> {
    const { database, directory, editor } = this.#parts;
    const inserts = [...groupBy(postings, (posting) => posting.mailbox.id).values()]
      .flatMap((group) => packIntoSegments(group, (posting) => posting.drafts))
      .map((group) => this.#prepare(group));
    // Catching up beside the write costs no time, and shows whether a mailbox or reader has gone meanwhile.
    const [collisions] = await Promise.all([
      insertSegments(
        database,
        inserts.map(({ document }) => document),
      ),
      directory.cache.catchUp(),
    ]).catch((error: unknown) => {
      for (const { handOffs } of inserts) for (const share of handOffs.keys()) share.reader.fail(share, asError(error));
      throw error;
    });

    const stored = new Map<Posting, Placement>();
    inserts.forEach(({ mailbox, state, placements, handOffs }, position) => {
      const isStored = !collisions.has(position);
      for (const [share, leased] of handOffs) share.reader.receive(share, isStored ? leased : []);
      // A copy collides only with itself.
      if (!isStored && !state.segment.copyOf) return;
      for (const [posting, placement] of placements) stored.set(posting, { ...placement, duplicate: !isStored });
      if (!isStored) return;
      editor.learn(state);
      this.#onCommit({ mailbox, after: state.segment });
    });
    return stored;
  }

  #prepare(postings: readonly [Posting, ...Posting[]]): Insert {
    const { mailbox } = postings[0];
    const moment = { now: this.#parts.clock.now(), settings: mailbox.settings };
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

    // Hand-off: messages for a waiting reader are stored already leased, and delivered from memory.
    let segment = newSegment(id, drafts, { ...moment, now: timeOfStamp(stamp) });
    const handOffs = new Map<Share, Leased[]>();
    for (const share of this.#dispatcher.offer(mailbox, segment)) {
      const taken = take(readyRuns, share.amount, share.reader.leaseStep(mailbox))(segment, moment);
      segment = taken.segment;
      handOffs.set(
        share,
        toLeased(mailbox, segment, taken.result, (index) => drafts[index]),
      );
    }
    const state = { segment, version: newVersion(this.#parts.serverId) };
    return { mailbox, state, placements, handOffs, document: toDocument(mailbox, state, drafts, keys) };
  }
}

function storedBytes({ copyOf, envelope, size }: Draft): number {
  return 100 + (copyOf?.isShared ? checkLabels(envelope) : size);
}

function repeatOf(
  { key }: Posting,
  firstFingerprint: string | undefined,
  { segmentId, from, count }: Omit<Placement, "duplicate">,
): Placement | Refusal {
  if (key?.fingerprint === firstFingerprint) return { segmentId, from, count, duplicate: true };
  return keyReused();
}
