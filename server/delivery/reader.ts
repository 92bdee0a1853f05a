import { Bell } from "../base/bell.ts";
import { randomId } from "../base/random-id.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { type Amount, byPlace, leaseUnder } from "../mailbox/lease-rules.ts";
import { limits } from "../mailbox/limits.ts";
import { ack, extend, giveBack } from "../mailbox/receipt-rules.ts";
import type { Holder } from "../mailbox/run.ts";
import type { Step } from "../mailbox/segment.ts";
import type { Mailbox, Settings } from "../mailbox/settings.ts";
import { acksOnRead, amountOf, type Leased, sizeOf, turnOf } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import { stepLeased } from "./step-leased.ts";

export interface ReaderOptions {
  /** Asked again whenever the directory changes. Throws if the caller may no longer read. */
  select(caller: Caller): Mailbox[];
  /** Whether a new topic can join the selection. */
  readonly hasPatterns: boolean;
  readonly holder: Holder;
  leaseMsIn(settings: Settings): number;
  readonly capacity: Amount;
  /** The most that one group may take of the room that is free. */
  maxTurn(free: number): number;
  /** Where a mailbox acks on read, the client sends that ack, just before it handles the message. */
  readonly acksItself: boolean;
}

export interface Reservation {
  readonly amount: Amount;
}

const frameMessages = limits.batchItems;
/** The part of its lease that a message which was held up must have left, or else the lease is renewed. */
const minLeaseLeft = 0.9;

/** One open Poll or Subscribe: how much it may still take, and what waits to be sent to it. */
export class Reader {
  readonly options: ReaderOptions;
  /** Rung when there is something to send, a reservation ends, or the reader closes. */
  readonly bell = new Bell();
  caller: Caller;
  mailboxes = new Map<string, Mailbox>();
  /** False while it resumes, and once it is about to answer. */
  wantsNew = false;
  /** Why it was closed. */
  closed: Error | undefined;
  onRoom: (() => void) | undefined;

  readonly #parts: Writing;
  readonly #used: Amount = { messages: 0, bytes: 0 };
  readonly #reservations = new Set<Amount>();
  readonly #cleanUps: (() => void)[] = [];
  readonly #outbox: Leased[] = [];
  #isHeldUp = false;
  /** The leases of one write share an id, and so an update. No segment gets it twice, or an old receipt would work. */
  #nextLease: { readonly id: string; readonly segmentIds: Set<string> } | undefined;

  constructor(parts: Writing, caller: Caller, options: ReaderOptions) {
    this.#parts = parts;
    this.caller = caller;
    this.options = options;
  }

  get hasRoom(): boolean {
    return !this.closed && !this.#isHeldUp && this.freeMessages > 0 && this.#used.bytes < this.options.capacity.bytes;
  }

  get freeMessages(): number {
    return this.options.capacity.messages - this.#used.messages;
  }

  get hasReservations(): boolean {
    return this.#reservations.size > 0;
  }

  get hasDeliveries(): boolean {
    return this.#outbox.length > 0;
  }

  /** How many messages a group gets, when this many groups wait. */
  turnSize(groups: number): number {
    return Math.min(Math.ceil(this.freeMessages / groups), this.options.maxTurn(this.freeMessages));
  }

  /** Whether the outbox holds at least this much. */
  hasWaiting(bytes: number): boolean {
    let sum = 0;
    return this.#outbox.some((message) => {
      sum += sizeOf(message);
      return sum >= bytes;
    });
  }

  leaseStep({ settings }: Mailbox, segmentId: string): Step {
    if (!this.#nextLease || this.#nextLease.segmentIds.has(segmentId)) {
      this.#nextLease = { id: randomId(), segmentIds: new Set() };
    }
    const { id, segmentIds } = this.#nextLease;
    segmentIds.add(segmentId);
    return leaseUnder({ ...this.options.holder, id, durationMs: this.options.leaseMsIn(settings) });
  }

  /** Adds one message to a reservation, which `receive` or `fail` must end. */
  reserve(amount: Amount, bytes: number): void {
    this.#reservations.add(amount);
    add(amount, 1, bytes);
    add(this.#used, 1, bytes);
  }

  receive({ amount }: Reservation, leased: readonly Leased[]): void {
    this.#reservations.delete(amount);
    this.#nextLease = undefined;
    for (const message of leased) {
      this.#outbox.push(message);
      add(this.#used, 1, sizeOf(message));
    }
    if (this.closed) this.#giveBack(this.#outbox.splice(0));
    this.free(amount);
    this.bell.ring();
  }

  /** The leases may or may not exist, so the call ends, and its client finds out by resuming. */
  fail(reservation: Reservation, error: Error): void {
    this.close(error);
    this.receive(reservation, []);
  }

  free({ messages, bytes }: Amount): void {
    const wasFull = !this.hasRoom;
    add(this.#used, -messages, -bytes);
    if (wasFull && this.hasRoom) this.onRoom?.();
  }

  whenClosed(cleanUp: () => void): void {
    if (this.closed) cleanUp();
    else this.#cleanUps.push(cleanUp);
  }

  close(reason: Error): void {
    if (this.closed) return;
    this.closed = reason;
    this.#giveBack(this.#outbox.splice(0));
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
    this.bell.ring();
  }

  /** Its next frame has to wait. Until then it takes nothing, or it would lease again whatever lapses meanwhile. */
  holdUp(): void {
    this.#isHeldUp = true;
  }

  /** Takes the next reply's worth from the outbox. The messages stay counted until they are freed. */
  async nextFrame(): Promise<Leased[]> {
    let count = 0;
    for (let bytes = 0; count < frameMessages && bytes < limits.replyBytes; count++) {
      const message = this.#outbox[count];
      if (!message) break;
      bytes += sizeOf(message);
    }
    const taken = this.#outbox.splice(0, count).sort(byPlace);
    const frame = this.#isHeldUp ? await this.#endHoldUp(taken) : taken;
    const now = this.#parts.clock.now();
    const unfit = frame.filter((message) => !this.mayHandOut(message, now));
    this.#giveBack(unfit);
    const fit = unfit.length > 0 ? without(frame, unfit) : frame;
    const handedOut = !this.options.acksItself && fit.some(acksOnRead) ? await this.#ackOnRead(fit) : fit;
    if (handedOut !== frame) this.free(difference(frame, handedOut));
    return handedOut;
  }

  /** A stream that was not read for a while, or a change of the directory, can overtake a lease. */
  mayHandOut({ mailbox, run }: Leased, now: number): boolean {
    const current = this.mailboxes.get(mailbox.id);
    if (!current || !run.lease) return false;
    return now < run.lease.endsAt && now < run.expiresAt && (!current.settings.paused || run.lease.resumedBy !== "");
  }

  /** The wait was the server's, so it must not use up the leases. One that has lapsed is good unless it was taken over. */
  async #endHoldUp(frame: readonly Leased[]): Promise<Leased[]> {
    const now = this.#parts.clock.now();
    const worn = frame.filter(({ run: { lease } }) => lease && lease.endsAt - now < lease.durationMs * minLeaseLeft);
    const outcomes = await stepLeased(this.#parts.editor, worn, (proof) => extend(proof, undefined));
    this.#isHeldUp = false;
    if (this.hasRoom) this.onRoom?.();
    return frame.map((message) => {
      const outcome = outcomes.get(message);
      return !outcome || outcome instanceof Refusal ? message : { ...message, run: outcome.run };
    });
  }

  /** Only the call whose ack ends a message may hand it out, which makes it at most once. */
  async #ackOnRead(frame: readonly Leased[]): Promise<Leased[]> {
    const outcomes = await stepLeased(this.#parts.editor, frame.filter(acksOnRead), ack);
    return frame.flatMap((message) => {
      const outcome = outcomes.get(message);
      if (!outcome) return message;
      return outcome instanceof Refusal || !outcome.changed ? [] : { ...message, run: outcome.run };
    });
  }

  #giveBack(messages: readonly Leased[]): void {
    if (messages.length === 0) return;
    stepLeased(this.#parts.editor, messages, giveBack).catch((err: unknown) => {
      this.#parts.log.warn({ err }, "undelivered messages stay leased until their leases end");
    });
  }
}

/** Giving a message back releases those behind it in its turn, so they are left out too. */
function without(frame: readonly Leased[], unfit: readonly Leased[]): Leased[] {
  const out = new Set(unfit);
  const brokenTurns = new Set<string>();
  return frame.filter((message) => {
    const turn = turnOf(message);
    if (turn && out.has(message)) brokenTurns.add(turn);
    return !out.has(message) && !brokenTurns.has(turn);
  });
}

function add(amount: Amount, messages: number, bytes: number): void {
  amount.messages += messages;
  amount.bytes += bytes;
}

function difference(all: readonly Leased[], part: readonly Leased[]): Amount {
  return { messages: all.length - part.length, bytes: amountOf(all).bytes - amountOf(part).bytes };
}
