import { isRetryable, Refusal } from "../base/refusal.ts";

/** Stands for every group, when a message fails before its own is known. */
export const anyGroup = "*";

interface Failure {
  readonly position: number;
  readonly error: Error;
}

/**
 * Remembers where each group of one call first failed for a passing reason. Its later messages fail too,
 * or they would be stored ahead of the repeat.
 */
export class CallOrder {
  readonly #failures = new Map<string, Failure>();

  note(groupKey: string, position: number, error: Error): void {
    if (isRetryable(error)) this.stop(groupKey, position, error);
  }

  /** Whatever the reason. */
  stop(groupKey: string, position: number, error: Error): void {
    if (position < (this.#failures.get(groupKey)?.position ?? Infinity)) {
      this.#failures.set(groupKey, { position, error });
    }
  }

  failureBefore(groupKey: string, position: number): Error | undefined {
    if (this.#failures.size === 0) return undefined;
    const failures = [this.#failures.get(groupKey), this.#failures.get(anyGroup)];
    return failures.find((failure) => failure && failure.position < position)?.error;
  }

  /** For a mailbox whose refused messages get another try, from this position on. */
  forgetRefusals(mailboxId: string, from: number): void {
    for (const [key, { position, error }] of this.#failures) {
      if (key.startsWith(mailboxId) && position >= from && error instanceof Refusal) this.#failures.delete(key);
    }
  }
}
