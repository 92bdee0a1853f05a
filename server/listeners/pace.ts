import type { Amount } from "../mailbox/lease-rules.ts";
import { limits } from "../mailbox/limits.ts";

const maxBytes = 32 * limits.messageBytes;

/** How much a listener is sent at once. It starts at one request, and grows by one with each success. */
export class Pace {
  requests = 1;
  batchSize: number;
  /** What its reader may hold, which follows the two above. */
  readonly capacity: Amount = { messages: 0, bytes: 0 };
  readonly #maxRequests: number;
  readonly #maxBatchSize: number;

  constructor(maxRequests: number, maxBatchSize: number) {
    this.#maxRequests = maxRequests;
    this.#maxBatchSize = maxBatchSize;
    this.batchSize = maxBatchSize;
    this.#resize();
  }

  quicken(): void {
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
    this.capacity.messages = Math.min(this.requests * this.batchSize, limits.unackedMessages);
    this.capacity.bytes = Math.min(this.requests * limits.replyBytes, maxBytes);
  }
}
