import type { Delivery } from "./delivery.ts";
import { isPassing } from "./error.ts";

interface Kept {
  readonly delivery: Delivery;
  /** A third of the lease, so that two renewals in a row can fail. */
  readonly periodMs: number;
  readonly since: number;
}

const minPeriodMs = 200;

/** Renews the leases that a subscription holds, all on one timer. */
export class LeaseKeeper {
  readonly #kept = new Map<string, Kept>();
  readonly #renewForMs: number;
  #timer: ReturnType<typeof setTimeout> | undefined;
  #renewAt = Infinity;

  constructor(renewForMs: number) {
    this.#renewForMs = renewForMs;
  }

  receipts(): Set<string> {
    return new Set(this.#kept.keys());
  }

  /** False once the lease is known to be lost. */
  holds({ receipt }: Delivery): boolean {
    return this.#kept.has(receipt);
  }

  keep(delivery: Delivery, leaseMs: number, now: number): void {
    const periodMs = Math.max(leaseMs / 3, minPeriodMs);
    this.#kept.set(delivery.receipt, { delivery, periodMs, since: now });
    this.#renewBy(now + periodMs);
  }

  drop({ receipt }: Delivery): void {
    this.#kept.delete(receipt);
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#kept.clear();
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
    for (const { delivery, periodMs, since } of this.#kept.values()) {
      if (delivery.settling || now - since > this.#renewForMs) continue;
      this.#renewBy(now + periodMs);
      delivery.extend().catch((error: unknown) => {
        if (!isPassing(error)) this.drop(delivery);
      });
    }
  }
}
