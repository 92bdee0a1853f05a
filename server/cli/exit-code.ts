import { CommanderError } from "commander";
import { MessageboxError, type Reason } from "../../sdk/node.ts";

export const exitCodes = {
  refused: 1,
  badInput: 2,
  notFound: 3,
  denied: 4,
  tryLater: 5,
  nothingCame: 6,
  // What a shell reports for SIGINT and SIGPIPE.
  interrupted: 130,
  outputClosed: 141,
} as const;

export type ExitCause = keyof typeof exitCodes;

export const exitCodesHelp = `Exit codes:
  0  done                           4  the key is unknown, or may not do this
  1  refused, or another failure    5  unreachable or full: try again later
  2  bad arguments or input         6  no message or response came
  3  not found                    130  interrupted      141  the output was closed`;

/** Ends a command with a message and the exit code of its cause. */
export class Failure extends Error {
  readonly exitCause: ExitCause;

  constructor(exitCause: ExitCause, message: string) {
    super(message);
    this.exitCause = exitCause;
  }
}

export function badInput(message: string): Failure {
  return new Failure("badInput", message);
}

const causesByReason: Partial<Record<Reason, ExitCause>> = {
  INVALID_ARGUMENT: "badInput",
  LIMIT_EXCEEDED: "badInput",
  MISSING_HEADER: "badInput",
  NOT_FOUND: "notFound",
  UNAUTHENTICATED: "denied",
  PERMISSION_DENIED: "denied",
  WRONG_DIRECTION: "denied",
  NO_ROUTE: "denied",
  PENDING: "nothingCame",
  NOT_PICKED_UP: "nothingCame",
  UNANSWERED: "nothingCame",
};

export function exitCauseOf(error: unknown): ExitCause {
  if (error instanceof Failure) return error.exitCause;
  if (!(error instanceof MessageboxError)) return "refused";
  return causesByReason[error.reason] ?? (error.retryable ? "tryLater" : "refused");
}

export function exitCodeOf(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : exitCodes.badInput;
  return exitCodes[exitCauseOf(error)];
}
