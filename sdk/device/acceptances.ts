import { cancelled, MessageboxError, type Reason } from "../error.ts";
import type { Posted } from "../new-message.ts";
import type { Store } from "./store.ts";

/** As it travels between tabs. */
export type Verdict = { id: string } & ({ posted: Posted } | { reason: Reason; message: string });

/** The `accepted` promises of this tab's posts, which any tab may be the one to send. */
export class Acceptances {
  readonly #store: Store;
  readonly #waiting = new Map<string, { resolve(posted: Posted): void; reject(error: Error): void }>();

  constructor(store: Store) {
    this.#store = store;
  }

  expect(id: string): Promise<Posted> {
    const accepted = new Promise<Posted>((resolve, reject) => this.#waiting.set(id, { resolve, reject }));
    // Most apps never look at it, and a refusal is parked for them anyway.
    accepted.catch(() => {});
    return accepted;
  }

  /** Other tabs hear first, in case this one dies. Its own promise waits for `record`, so that the status agrees. */
  async announce(id: string, outcome: Posted | MessageboxError, record?: () => Promise<void>): Promise<void> {
    const verdict: Verdict =
      outcome instanceof MessageboxError
        ? { id, reason: outcome.reason, message: outcome.message }
        : { id, posted: outcome };
    this.#store.tell({ verdict });
    try {
      await record?.();
    } finally {
      this.settle(verdict);
    }
  }

  settle(verdict: Verdict): void {
    const waiting = this.#waiting.get(verdict.id);
    this.#waiting.delete(verdict.id);
    if ("posted" in verdict) waiting?.resolve(verdict.posted);
    else waiting?.reject(new MessageboxError(verdict.reason, verdict.message));
  }

  close(): void {
    for (const { reject } of this.#waiting.values()) reject(cancelled());
    this.#waiting.clear();
  }
}
