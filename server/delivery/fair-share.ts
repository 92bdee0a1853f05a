import { Semaphore } from "async-mutex";
import type { Caller } from "../directory/account.ts";

/** Weights are coarse, because the semaphore's cost grows with its size. */
const unitBytes = 32 * 1024;
const perEndpoint = (8 * 1024 * 1024) / unitBytes;
const perAccount = 2 * perEndpoint;
/** What handling a message costs, beside its bytes. */
const bytesPerMessage = 1024;

/**
 * Lets only so much of one endpoint's or account's posts into the queue that all share. The rest waits
 * in a queue of its own, so a flood delays nobody but its sender.
 */
export class FairShare {
  readonly #gates = new Map<string, { semaphore: Semaphore; users: number }>();

  run<Result>(
    { identity, account }: Caller,
    bytes: number,
    messages: number,
    work: () => Promise<Result>,
  ): Promise<Result> {
    const weight = Math.min(Math.ceil((bytes + messages * bytesPerMessage) / unitBytes), perEndpoint);
    return this.#through(identity._id, perEndpoint, weight, () => this.#through(account.id, perAccount, weight, work));
  }

  async #through<Result>(id: string, size: number, weight: number, work: () => Promise<Result>): Promise<Result> {
    const gate = this.#gates.get(id) ?? { semaphore: new Semaphore(size), users: 0 };
    this.#gates.set(id, gate);
    gate.users += 1;
    try {
      return await gate.semaphore.runExclusive(work, weight);
    } finally {
      if (--gate.users === 0) this.#gates.delete(id);
    }
  }
}
