import { durationMs } from "@bufbuild/protobuf/wkt";
import type { Delivery } from "./delivery.ts";
import { isPassing } from "./error.ts";
import type * as wire from "./gen/messagebox/v1/message_pb.ts";

/** A delivery that a subscription has not finished. */
export interface Kept {
  readonly delivery: Delivery;
  /** A third of the lease, so that two renewals in a row can fail. */
  readonly periodMs: number;
  readonly since: number;
  /** The mailbox acks on read, and leaves that ack to the subscription. */
  readonly ackFirst: boolean;
  /** Empty where order does not matter. */
  readonly turn: string;
  /** Until then the lease is known to be in force. */
  endsAt: number;
  /** False once it is finished, or its lease is known to be lost. */
  isHeld: boolean;
}

const minPeriodMs = 200;

/** Renews the leases that a subscription holds, all on one timer. */
export class LeaseKeeper {
  readonly #renewForMs: number;
  // Not a Map: the tables that one discards keep every delivery alive through a garbage collection.
  #kept: Kept[] = [];
  #dropped = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #renewAt = Infinity;

  constructor(renewForMs: number) {
    this.#renewForMs = renewForMs;
  }

  receipts(): Set<string> {
    return new Set(this.#kept.flatMap(({ delivery, isHeld }) => (isHeld ? delivery.receipt : [])));
  }

  keep(delivery: Delivery, { lease, ackFirst, turn }: wire.Delivery, now: number): Kept {
    const leaseMs = lease ? durationMs(lease) : Infinity;
    const kept = {
      delivery,
      ackFirst,
      turn,
      periodMs: Math.max(leaseMs / 3, minPeriodMs),
      since: now,
      endsAt: now + leaseMs,
      isHeld: true,
    };
    this.#kept.push(kept);
    this.#renewBy(now + kept.periodMs);
    return kept;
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

  #renewBy(time: number): void {
    if (time >= this.#renewAt) return;
    clearTimeout(this.#timer);
    this.#renewAt = time;
    this.#timer = setTimeout(() => this.#renew(), time - performance.now());
  }

  #renew(): void {
    const now = performance.now();
    this.#renewAt = Infinity;
    for (const kept of this.#kept) {
      const { delivery, periodMs, since, isHeld } = kept;
      if (!isHeld || delivery.settling || now - since > this.#renewForMs) continue;
      this.#renewBy(now + periodMs);
      delivery.extend().then(
        () => {
          kept.endsAt = now + 3 * periodMs;
        },
        (error: unknown) => !isPassing(error) && this.drop(kept),
      );
    }
  }
}
