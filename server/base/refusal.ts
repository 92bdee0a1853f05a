import type { ErrorReason } from "../../sdk/gen/messagebox/v1/error_pb.ts";

export type Reason = Exclude<keyof typeof ErrorReason, "UNSPECIFIED">;

/** A "no" that the caller may read. Any other error is a fault, whose text stays in the log. */
export class Refusal extends Error {
  readonly reason: Reason;
  /** Set if the caller is to wait before it tries again. */
  readonly retryDelayMs: number | undefined;

  constructor(reason: Reason, message: string, retryDelayMs = reason === "OVERLOADED" ? 1000 : undefined) {
    super(message);
    this.reason = reason;
    this.retryDelayMs = retryDelayMs;
  }
}

export function invalid(message: string): Refusal {
  return new Refusal("INVALID_ARGUMENT", message);
}

/** Quotes a caller's text for an error message, cut short so that errors stay small. */
export function quote(text: string): string {
  return JSON.stringify(text.length > 200 ? `${text.slice(0, 200)}…` : text);
}

/** Makes one item's failure its result, so that the rest of its batch goes on. */
export function attempt<Result>(work: () => Result): Result | Error {
  try {
    return work();
  } catch (error) {
    return asError(error);
  }
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(String(thrown));
}

const passingReasons: ReadonlySet<Reason> = new Set(["MAILBOX_FULL", "OVERLOADED", "UNAVAILABLE"]);

/** Whether the same call may succeed later, unchanged. A fault may be an outage of the database. */
export function isRetryable(error: Error): boolean {
  return !(error instanceof Refusal) || passingReasons.has(error.reason);
}
