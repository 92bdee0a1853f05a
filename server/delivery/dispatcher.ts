import { type Batcher, batch } from "../base/batch.ts";
import { asError, Refusal } from "../base/refusal.ts";
import type { Account } from "../directory/account.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { findClaimableMailboxes } from "../store/segment-reads.ts";
import { Line } from "./line.ts";
import type { Reader } from "./reader.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";

/** How many mailboxes one reader asks the database about at once. */
const maxParallelQueries = 16;

/** Knows every reader on this server, and keeps each in the lines of the mailboxes that it may read. */
export class Dispatcher {
  readonly #parts: Writing;
  readonly #lines = new Map<string, Line>();
  readonly #readersByIdentity = new Map<string, Set<Reader>>();
  readonly #readersWithPatterns = new Set<Reader>();
  /** Asks for many mailboxes in one query whether they have anything to claim. */
  readonly #probes: Batcher<readonly Line[], Set<string>> = batch({
    maxItems: 5000,
    maxBytes: 50_000,
    bytesOf: (lines) => lines.length,
    run: async (probes) => {
      const ids = new Set(probes.flat().map((line) => line.mailbox.id));
      const found = new Set(await findClaimableMailboxes(this.#parts.database, [...ids], this.#parts.clock.now()));
      return probes.map(() => found);
    },
  });

  constructor(parts: Writing) {
    this.#parts = parts;
  }

  get load(): { readers: number; lines: number } {
    return { readers: this.#allReaders().length, lines: this.#lines.size };
  }

  /** The endpoints that have a poll or stream open here. */
  connectedIds(): Iterable<string> {
    return this.#readersByIdentity.keys();
  }

  add(reader: Reader): void {
    const id = reader.caller.identity._id;
    this.#readersByIdentity.set(id, (this.#readersByIdentity.get(id) ?? new Set()).add(reader));
    if (reader.options.hasPatterns) this.#readersWithPatterns.add(reader);
    this.#select(reader);
  }

  remove(reader: Reader): void {
    const id = reader.caller.identity._id;
    const own = this.#readersByIdentity.get(id);
    if (own?.delete(reader) && own.size === 0) this.#readersByIdentity.delete(id);
    this.#readersWithPatterns.delete(reader);
    this.#place(reader, []);
  }

  /** Looks in the database, trusting no hint, and gives the reader what is ready now. */
  async look(reader: Reader): Promise<void> {
    const hints = new Map(this.#linesOf(reader).map((line) => [line, line.hint()]));
    reader.wantsNew = true;
    const claimable = await this.#probes.add([...hints.keys()]);
    for (const [line, hint] of hints) if (!claimable.has(line.mailbox.id)) line.answer(hint);
    try {
      await this.#fill(reader);
    } finally {
      // The hints above held back hand-offs, so other readers may be owed a claim.
      for (const line of hints.keys()) line.serve();
    }
  }

  /** For a reader that has room again. It waits a turn, so that one commit's acks free their room together. */
  fillSoon(reader: Reader): void {
    Promise.resolve()
      .then(() => this.#fill(reader))
      .catch((err: unknown) => this.#parts.log.warn({ err }, "a claim failed"));
  }

  /** Claims until the reader is full, or has had all that was hinted at before this call. */
  async #fill(reader: Reader): Promise<void> {
    // In random order, so that one mailbox's backlog cannot starve the others.
    let owed = this.#linesOf(reader)
      .filter((line) => line.needsClaim())
      .map((line) => ({ line, hint: line.hints, order: Math.random() }))
      .sort((a, b) => a.order - b.order);
    while (owed.length > 0 && reader.wantsNew && reader.hasRoom) {
      let queries = 0;
      const tooMany = owed.findIndex(({ line }) => line.needsQuery && ++queries > maxParallelQueries);
      const next = owed.splice(0, Math.min(tooMany < 0 ? Infinity : tooMany, reader.freeMessages));
      await Promise.all(next.map(({ line }) => line.claim()));
      owed = [...owed, ...next].filter(({ line, hint }) => line.readers.has(reader) && line.needsClaim(hint));
    }
  }

  offer(mailbox: Mailbox, segments: readonly Segment[]): Share[] {
    return this.#lines.get(mailbox.id)?.offer(segments) ?? [];
  }

  committed(mailbox: Mailbox, segment: Segment): void {
    this.#lines.get(mailbox.id)?.committed(segment);
  }

  wake(mailboxId: string): void {
    const line = this.#lines.get(mailboxId);
    line?.hint();
    line?.serve();
  }

  /** The net beneath the wake-ups: one query for all waiting readers together. */
  async rescan(): Promise<void> {
    if (this.#lines.size === 0) return;
    for (const mailboxId of await this.#probes.add([...this.#lines.values()])) this.wake(mailboxId);
  }

  mailboxChanged(account: Account, mailboxId: string): void {
    const affected = new Set([...(this.#lines.get(mailboxId)?.readers ?? []), ...this.#readersWithPatterns]);
    for (const reader of affected) if (reader.caller.account === account) this.#select(reader);
    this.wake(mailboxId);
  }

  /** Its feeds' settings may have changed. */
  accountChanged(account: Account): void {
    for (const reader of this.#allReaders()) if (reader.caller.account === account) this.#reselect(reader);
  }

  identityChanged(id: string, identity: IdentityRecord | undefined): void {
    for (const reader of [...(this.#readersByIdentity.get(id) ?? [])]) {
      if (!identity || identity.disabled || identity.keyHash !== reader.caller.identity.keyHash) {
        reader.close(new Refusal("UNAUTHENTICATED", "the key was replaced, disabled or revoked"));
      } else {
        reader.caller = { ...reader.caller, identity };
        this.#reselect(reader);
      }
    }
  }

  closeAll(): void {
    const reason = new Refusal("UNAVAILABLE", "the server has lost track of this reader; connect again");
    for (const reader of this.#allReaders()) reader.close(reason);
  }

  #allReaders(): Reader[] {
    return [...this.#readersByIdentity.values()].flatMap((own) => [...own]);
  }

  /** A mailbox that has joined the selection, or is no longer paused, may have something ready. */
  #reselect(reader: Reader): void {
    const before = reader.mailboxes;
    this.#select(reader);
    for (const id of reader.mailboxes.keys()) if (before.get(id)?.settings.paused ?? true) this.wake(id);
  }

  #select(reader: Reader): void {
    try {
      this.#place(reader, reader.options.select(reader.caller));
    } catch (error) {
      reader.close(asError(error));
    }
  }

  #place(reader: Reader, mailboxes: readonly Mailbox[]): void {
    const before = this.#linesOf(reader);
    reader.mailboxes = new Map(mailboxes.map((mailbox) => [mailbox.id, mailbox]));
    for (const line of before) {
      if (reader.mailboxes.has(line.mailbox.id)) continue;
      line.readers.delete(reader);
      if (line.readers.size === 0) this.#lines.delete(line.mailbox.id);
    }
    for (const mailbox of mailboxes) {
      const line = this.#lines.get(mailbox.id) ?? new Line(this.#parts, mailbox);
      line.mailbox = mailbox;
      line.readers.add(reader);
      this.#lines.set(mailbox.id, line);
    }
  }

  #linesOf(reader: Reader): Line[] {
    return [...reader.mailboxes.keys()].flatMap((id) => this.#lines.get(id) ?? []);
  }
}
