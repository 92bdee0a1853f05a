import { MessageService } from "../gen/messagebox/v1/message_service_pb.ts";
import type { Demand } from "../intake.ts";
import type { Arrival } from "../link.ts";
import type { Rpc } from "../rpc.ts";
import { MailboxService, type MessageState } from "./gen/messagebox/v1/mailbox_service_pb.ts";

/** As a number, so that the enum stays out of the build. */
const leased: MessageState.LEASED = 3;

const minPeriodMs = 300;
const maxPeriodMs = 10_000;

/**
 * Renews the leases of deliveries that are still coming in. On a slow link a large message takes longer than
 * its lease, and would be sent again for ever. Its receipt comes last, so the server is asked for it.
 */
export class Transit implements Arrival {
  readonly #rpc: Rpc;
  readonly #demand: Demand;
  #periodMs: number;
  /** Set while a reply is coming in. */
  #timer: ReturnType<typeof setTimeout> | undefined;

  constructor(rpc: Rpc, demand: Demand) {
    this.#rpc = rpc;
    this.#demand = demand;
    this.#periodMs = Math.min(demand.heartbeatMs / 3, maxPeriodMs);
  }

  /** A mailbox's lease is unknown until a delivery shows it. */
  noteLease(leaseMs: number): void {
    this.#periodMs = Math.max(Math.min(this.#periodMs, leaseMs / 3), minPeriodMs);
  }

  begin(afterMs: number, expect?: (bytes: number) => void): void {
    if (this.#timer !== undefined) return;
    const timer = setTimeout(async () => {
      // A failure shows in the call whose reply is awaited.
      await this.#renew(expect).catch(() => {});
      if (this.#timer !== timer) return;
      this.end();
      this.begin(0, expect);
    }, afterMs + this.#periodMs);
    this.#timer = timer;
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  async #renew(expect: ((bytes: number) => void) | undefined): Promise<void> {
    const { topics, feed } = this.#demand.request;
    const filter = { topics, feed, states: [leased] };
    const { messages } = await this.#rpc.call(MailboxService.method.listMessages, { filter, pageSize: 1000 });
    const held = this.#demand.held();
    const coming = messages.filter(({ receipt, leaseEndTime }) => receipt && leaseEndTime && !held.has(receipt));
    if (coming.length === 0) return;
    expect?.(coming.reduce((sum, { size }) => sum + size, 0));
    await this.#rpc.call(MessageService.method.extend, { receipts: coming.map(({ receipt }) => receipt) });
  }
}
