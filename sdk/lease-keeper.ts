import { durationMs } from "@bufbuild/protobuf/wkt";
import type { Delivery } from "./delivery.ts";
import { isPassing, MessageboxError } from "./error.ts";
import type * as wire from "./gen/messagebox/v1/message_pb.ts";
import { leaseNow } from "./lease-clock.ts";

/** A delivery that a subscription has not finished. */
export interface Kept {
  readonly delivery: Delivery;
  /** A third of the lease, so that two renewals in a row can fail. */
  readonly periodMs: number;
  /** By the monotonic clock, so that setting the date ends no handler. */
  readonly since: number;
  /** The mailbox acks on read, and leaves that ack to the subscription. */
  readonly ackFirst: boolean;
  /** Empty where order does not matter. */
  readonly turn: string;
  /** Until this `leaseNow()` the lease is known to be in force. */
  endsAt: number;
  /** False once it is finished, or its lease is known to be lost. */
  isHeld: boolean;
  isRunning: boolean;
  /** The latest renewal was left out, has failed, or has no answer yet. */
  isOverdue: boolean;
  renewal: Promise<void> | undefined;
}

const minPeriodMs = 200;
const maxConfirmations = 3;

/** Renews the leases that a subscription holds, all on one timer. */
export class LeaseKeeper {
  readonly #renewForMs: number;
  // Not a Map: the tables that one discards keep every delivery alive through a garbage collection.
  #kept: Kept[] = [];
  #dropped = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #tickAt = Infinity;

  constructor(renewForMs: number) {
    this.#renewForMs = renewForMs;
  }

  receipts(): Set<string> {
    return new Set(this.#kept.flatMap(({ delivery, isHeld }) => (isHeld && delivery.receipt) || []));
  }

  /** `ageMs` is the longest that the delivery can have been on its way. */
  keep(delivery: Delivery, { lease, ackFirst, turn }: wire.Delivery, now: Now, ageMs: number): Kept {
    const leaseMs = lease ? durationMs(lease) : Infinity;
    const kept = {
      delivery,
      ackFirst,
      turn,
      periodMs: Math.max(leaseMs / 3, minPeriodMs),
      since: now.tick,
      endsAt: now.lease - ageMs + leaseMs,
      isHeld: true,
      isRunning: false,
      isOverdue: false,
      renewal: undefined,
    };
    this.#kept.push(kept);
    this.#tickBy(now.tick + Math.max(kept.periodMs - ageMs, 0));
    return kept;
  }

  /** For a lease that may have ended. Another reader may have the message by now, and only the server knows. */
  async confirm(kept: Kept): Promise<void> {
    for (let tries = 0; leaseNow() >= kept.endsAt; tries++) {
      if (tries === maxConfirmations) throw leaseLost("the lease is shorter than a call takes on this link");
      await this.#renew(kept);
    }
  }

  drop(kept: Kept): void {
    kept.isHeld = false;
    if (2 * ++this.#dropped < this.#kept.length) return;
    const all = this.#kept;
    this.#kept = all.filter(({ isHeld }) => isHeld);
    this.#dropped = 0;
    all.length = 0;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #tickBy(time: number): void {
    if (time >= this.#tickAt) return;
    clearTimeout(this.#timer);
    this.#tickAt = time;
    this.#timer = setTimeout(() => this.#tick(), Math.max(0, time - performance.now()));
  }

  #tick(): void {
    const now = readClocks();
    this.#tickAt = Infinity;
    for (const kept of this.#kept) {
      const { delivery, periodMs, since, endsAt } = kept;
      if (!kept.isHeld || delivery.settling || endsAt === Infinity) continue;
      const leftMs = endsAt - now.lease;
      if (leftMs > 2.5 * periodMs) {
        this.#tickBy(now.tick + leftMs - 2 * periodMs);
        continue;
      }
      this.#tickBy(now.tick + (leftMs > minPeriodMs / 2 ? Math.min(periodMs, leftMs) : periodMs));
      // Only after a renewal has had its chance, since a clock that was set forward also makes a lease look over.
      if (kept.isRunning && kept.isOverdue && leftMs <= minPeriodMs / 2) {
        delivery.lose(leaseLost("the lease has run out without a renewal"));
      }
      if (now.tick - since > this.#renewForMs) kept.isOverdue = true;
      else this.#renew(kept).catch(() => {});
    }
  }

  #renew(kept: Kept): Promise<void> {
    kept.renewal ??= this.#extend(kept).finally(() => {
      kept.renewal = undefined;
    });
    return kept.renewal;
  }

  async #extend(kept: Kept): Promise<void> {
    const sentAt = leaseNow();
    kept.isOverdue = true;
    try {
      await kept.delivery.extend();
      kept.endsAt = sentAt + 3 * kept.periodMs;
      kept.isOverdue = false;
    } catch (error) {
      if (kept.isHeld && isPassing(error)) {
        this.#tickBy(performance.now() + kept.periodMs / 4);
      } else if (kept.isHeld && !kept.delivery.settling) {
        this.drop(kept);
        kept.delivery.lose(error);
      }
      throw error;
    }
  }
}

interface Now {
  readonly tick: number;
  readonly lease: number;
}

export function readClocks(): Now {
  return { tick: performance.now(), lease: leaseNow() };
}

function leaseLost(message: string): MessageboxError {
  return new MessageboxError("LEASE_LOST", message);
}
