import type { Amount } from "../mailbox/lease-rules.ts";
import { limits } from "../mailbox/limits.ts";

const maxBytes = 32 * limits.messageBytes;
/** As many messages as were sent in this time are leased ahead, so that a quick listener never waits for a claim. */
const aheadMs = 50;

/** How much a listener is sent at once. It starts at one request, and grows by one with each success. */
export class Pace {
  requests = 1;
  batchSize: number;
  /** What its reader may hold, which follows the two above. */
  readonly capacity: Amount = { messages: 0, bytes: 0 };
  readonly #maxRequests: number;
  readonly #maxBatchSize: number;
  #period = { startAt: 0, sent: 0, sentBefore: 0 };

  constructor(maxRequests: number, maxBatchSize: number) {
    this.#maxRequests = maxRequests;
    this.#maxBatchSize = maxBatchSize;
    this.batchSize = maxBatchSize;
    this.#resize();
  }

  quicken(sent: number, now: number): void {
    const elapsedMs = now - this.#period.startAt;
    if (elapsedMs >= aheadMs) {
      this.#period = { startAt: now, sent: 0, sentBefore: Math.floor((this.#period.sent * aheadMs) / elapsedMs) };
    }
    this.#period.sent += sent;
    this.requests = Math.min(this.requests + 1, this.#maxRequests);
    this.batchSize = Math.min(this.batchSize + 1, this.#maxBatchSize);
    this.#resize();
  }

  /** For a batch that will never do. Halving finds the size that does, or the one message at fault. */
  halve(failedSize: number): void {
    this.batchSize = Math.min(this.batchSize, Math.ceil(failedSize / 2));
    this.#resize();
  }

  #resize(): void {
    this.capacity.messages = Math.min(this.requests * this.batchSize + this.#period.sentBefore, limits.unackedMessages);
    this.capacity.bytes = Math.min(this.requests * limits.replyBytes, maxBytes);
  }
}
