import { readyRuns } from "../mailbox/lease-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { advance } from "../mailbox/time-rules.ts";
import { findClaimable } from "../store/segment-reads.ts";
import type { Reader } from "./reader.ts";
import type { Writing } from "./segment-editor.ts";
import { allot, type Share } from "./share.ts";
import { takeShares } from "./take-shares.ts";

const maxCandidates = 256;
/** Beyond what the readers need, so that a lease that has just lapsed is seen and regains its place. */
const spareCandidates = 8;

/** The readers that wait on one mailbox on this server. One claim at a time serves them all. */
export class Line {
  mailbox: Mailbox;
  /** In the order in which they are served. */
  readonly readers = new Set<Reader>();
  readonly #parts: Writing;
  // Counted rather than flagged, so that a hint which arrives during a claim is not lost.
  #hints = 0;
  #hintsAnswered = 0;
  #claiming: Promise<void> | undefined;
  #readyPerSegment = 1;

  constructor(parts: Writing, mailbox: Mailbox) {
    this.#parts = parts;
    this.mailbox = mailbox;
  }

  get hints(): number {
    return this.#hints;
  }

  /** Notes that something may be ready. Returns the hint's number. */
  hint(): number {
    return ++this.#hints;
  }

  /** A look that began after this hint found nothing more. */
  answer(hint: number): void {
    this.#hintsAnswered = Math.max(this.#hintsAnswered, hint);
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
    const hint = this.#hints;
    this.#claiming ??= this.#claimOnce(hint)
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

  /** Shares of a segment that is about to be inserted. None if something older may be ready. */
  offer(segment: Segment): Share[] {
    const isClear = !segment.group && this.#hintsAnswered === this.#hints && !this.mailbox.settings.paused;
    return isClear ? this.#allot([segment]).shares : [];
  }

  async #claimOnce(hint: number): Promise<void> {
    const { database, clock, editor } = this.#parts;
    const limit = this.#candidatesNeeded();
    const found = await findClaimable(database, this.mailbox.id, clock.now(), limit);
    const { mailbox } = this;
    const moment = { now: clock.now(), settings: mailbox.settings };
    const segments = found.map((state) => advance(state.segment, moment));
    // A group counts as one, so that a claim sees enough of them to fill its readers in parallel.
    const ready = segments.map((segment) => {
      const count = readyRuns(segment, moment.now).reduce((sum, run) => sum + run.to - run.from, 0);
      return segment.group ? Math.min(count, 1) : count;
    });
    if (found.length > 0) this.#readyPerSegment = Math.max(1, ready.reduce((a, b) => a + b) / found.length);
    for (const state of found) editor.learn(state);

    const { shares, hasLeftover } = this.#allot(segments);
    // What has expired is written too, or it would stand at the head of every claim until the next sweep.
    const spent = segments.filter((_, position) => ready[position] === 0);
    await Promise.all([
      takeShares(this.#parts, shares, readyRuns, ({ reader }) => reader.leaseStep(mailbox)),
      ...spent.map((segment) => editor.refresh(mailbox, segment.id)),
    ]);
    const mayHaveNewHead = spent.some(({ group }) => group);
    if (!hasLeftover && !mayHaveNewHead && found.length < limit) this.answer(hint);
  }

  #candidatesNeeded(): number {
    let needed = spareCandidates;
    for (const reader of this.#hungryReaders()) {
      needed += reader.freeMessages / this.#readyPerSegment;
      if (needed >= maxCandidates) return maxCandidates;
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
