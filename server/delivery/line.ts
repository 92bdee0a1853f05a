import { readyRuns } from "../mailbox/lease-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { advance } from "../mailbox/time-rules.ts";
import { findClaimable } from "../store/segment-reads.ts";
import type { Reader } from "./reader.ts";
import type { Writing } from "./segment-editor.ts";
import { allot, type Share } from "./share.ts";
import { maxListed, Shortlist } from "./shortlist.ts";
import { takeShares } from "./take-shares.ts";

/** Beyond what the readers need, so that a lease that has just lapsed is seen and regains its place. */
const spareCandidates = 8;

/** The readers that wait on one mailbox on this server. One claim at a time serves them all. */
export class Line {
  mailbox: Mailbox;
  /** In the order in which they are served. */
  readonly readers = new Set<Reader>();
  readonly #parts: Writing;
  readonly #shortlist = new Shortlist();
  // Counted rather than flagged, so that a hint which arrives during a claim is not lost.
  #hints = 0;
  /** The hints that the shortlist accounts for. */
  #hintsListed = 0;
  /** Those whose messages have all been dealt out. */
  #hintsAnswered = 0;
  #claiming: Promise<void> | undefined;
  #isQuerying = false;
  #readyPerSegment = 1;

  constructor(parts: Writing, mailbox: Mailbox) {
    this.#parts = parts;
    this.mailbox = mailbox;
  }

  get hints(): number {
    return this.#hints;
  }

  /** Whether the next claim has to ask the database what there is. */
  get needsQuery(): boolean {
    return this.#hintsListed < this.#hints || this.#shortlist.isUsedUp;
  }

  /** Notes that something may be ready. Returns the hint's number. */
  hint(): number {
    return ++this.#hints;
  }

  /** A look that began after this hint found nothing more. */
  answer(hint: number): void {
    this.#hintsAnswered = Math.max(this.#hintsAnswered, hint);
    this.#hintsListed = Math.max(this.#hintsListed, hint);
  }

  /** Takes this server's own write, which needs no query to be known. */
  committed(segment: Segment): void {
    const isListed = this.#hintsListed === this.#hints && !this.#isQuerying;
    this.#shortlist.update(segment);
    if (readyRuns(segment, 0).length === 0) return;
    this.hint();
    if (isListed) this.#hintsListed = this.#hints;
    this.serve();
  }

  needsClaim(hint = this.#hints): boolean {
    return this.#hintsAnswered < hint && !this.mailbox.settings.paused;
  }

  /** Claims in the background while something may be ready and a reader has room. */
  serve(): void {
    if (this.#claiming || !this.needsClaim() || this.#hungryReaders().next().done) return;
    this.claim().catch((err: unknown) => this.#parts.log.warn({ err }, "a claim failed"));
  }

  /** Starts a claim, or joins the one under way. */
  claim(): Promise<void> {
    this.#claiming ??= this.#claimOnce()
      .catch((error: unknown) => {
        // The next rescan tries again, where trying at once would spin.
        this.answer(this.#hints);
        throw error;
      })
      .finally(() => {
        this.#claiming = undefined;
        this.serve();
      });
    return this.#claiming;
  }

  /** Shares of segments that a write is about to make ready. None if something older may be ready. */
  offer(segments: readonly Segment[]): Share[] {
    const isClear = this.#hintsAnswered === this.#hints && !this.mailbox.settings.paused;
    return isClear ? this.#allot(segments).shares : [];
  }

  async #claimOnce(): Promise<void> {
    // A turn later, so that the segments of one commit are claimed together.
    await undefined;
    const queried = this.needsQuery ? await this.#query() : [];
    const { mailbox } = this;
    const hint = this.#hintsListed;
    const moment = { now: this.#parts.clock.now(), settings: mailbox.settings };
    const segments = [...this.#shortlist.segments.map((segment) => advance(segment, moment)), ...queried];
    // What has expired is written too, or it would stand at the head of every claim until the next sweep.
    const spent = segments.filter((segment) => readyRuns(segment, moment.now).length === 0);
    const { shares, hasLeftover } = this.#allot(segments);
    const isLast = !hasLeftover && this.#shortlist.isComplete;
    // Their commits list them again, if they have more.
    for (const { id } of [...spent, ...shares.map(({ segment }) => segment)]) this.#shortlist.delete(id);
    const [wasAsListed] = await Promise.all([
      takeShares(this.#parts, shares, readyRuns, ({ reader, segment }) => reader.leaseStep(mailbox, segment.id)),
      ...spent.map((segment) => this.#parts.editor.refresh(mailbox, segment.id)),
    ]);
    const mayHaveNewHead = spent.some(({ group }) => group);
    if (!wasAsListed || mayHaveNewHead) this.hint();
    else if (isLast) this.answer(hint);
  }

  /** Fills the shortlist. Returns the segments that turn out to have nothing ready. */
  async #query(): Promise<Segment[]> {
    const { database, clock, editor } = this.#parts;
    const [hint, limit] = [this.#hints, this.#candidatesNeeded()];
    this.#isQuerying = true;
    const found = await findClaimable(database, this.mailbox.id, clock.now(), limit).finally(() => {
      this.#isQuerying = false;
    });
    const moment = { now: clock.now(), settings: this.mailbox.settings };
    const [claimable, spent]: [Segment[], Segment[]] = [[], []];
    let ready = 0;
    for (const state of found) {
      editor.learn(state);
      const segment = advance(state.segment, moment);
      const count = readyRuns(segment, moment.now).reduce((sum, run) => sum + run.to - run.from, 0);
      (count > 0 ? claimable : spent).push(segment);
      // A group counts as one, so that a claim sees enough of them to fill its readers in parallel.
      ready += segment.group ? Math.min(count, 1) : count;
    }
    if (found.length > 0) this.#readyPerSegment = Math.max(1, ready / found.length);
    this.#shortlist.reset(claimable, found.length < limit);
    this.#hintsListed = Math.max(this.#hintsListed, hint);
    return spent;
  }

  #candidatesNeeded(): number {
    let needed = spareCandidates;
    for (const reader of this.#hungryReaders()) {
      needed += reader.freeMessages / this.#readyPerSegment;
      if (needed >= maxListed) return maxListed;
    }
    return Math.ceil(needed);
  }

  #allot(segments: readonly Segment[]): ReturnType<typeof allot> {
    const candidates = segments.map((segment) => ({ mailbox: this.mailbox, segment }));
    const allotted = allot(candidates, readyRuns, this.#parts.clock.now(), this.#hungryReaders(), { turns: true });
    // Whoever is served goes to the back.
    for (const { reader } of allotted.shares) if (this.readers.delete(reader)) this.readers.add(reader);
    return allotted;
  }

  *#hungryReaders(): Generator<Reader, void> {
    for (const reader of this.readers) if (reader.wantsNew && reader.hasRoom) yield reader;
  }
}
