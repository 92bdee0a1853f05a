import { create, type DescMessage, type MessageInitShape, toBinary } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import {
  ErrorReason,
  ErrorSchema,
  ItemResultSchema,
  type Error as WireError,
} from "../../sdk/gen/messagebox/v1/error_pb.ts";
import { isRetryable, type Reason, Refusal } from "../base/refusal.ts";
import { isDatabaseError } from "../store/database-errors.ts";
import type { Call } from "./handlers.ts";
import { toDuration } from "./scalars.ts";

const codes: Record<Reason, Code> = {
  INVALID_ARGUMENT: Code.InvalidArgument,
  LIMIT_EXCEEDED: Code.InvalidArgument,
  UNAUTHENTICATED: Code.Unauthenticated,
  PERMISSION_DENIED: Code.PermissionDenied,
  WRONG_DIRECTION: Code.PermissionDenied,
  NOT_FOUND: Code.NotFound,
  ALREADY_EXISTS: Code.AlreadyExists,
  IN_USE: Code.FailedPrecondition,
  MISSING_HEADER: Code.InvalidArgument,
  KEY_REUSED: Code.AlreadyExists,
  MAILBOX_FULL: Code.ResourceExhausted,
  TAKEN_OVER: Code.FailedPrecondition,
  HELD_BY_OTHER: Code.FailedPrecondition,
  EXPIRED: Code.FailedPrecondition,
  WRONG_STATE: Code.FailedPrecondition,
  TOO_LATE: Code.FailedPrecondition,
  ALREADY_ANSWERED: Code.AlreadyExists,
  SUPERSEDED: Code.FailedPrecondition,
  OVERLOADED: Code.ResourceExhausted,
  UNAVAILABLE: Code.Unavailable,
  INTERNAL: Code.Internal,
  NO_ROUTE: Code.PermissionDenied,
  NOT_CAPTURED: Code.FailedPrecondition,
  OUTCOME_UNKNOWN: Code.FailedPrecondition,
};

const success = create(ItemResultSchema);

/** Many gRPC clients refuse more than 8 KiB of trailers, and details travel there as Base64. */
const maxDetailBytes = 4096;

/** Whether the error is worth a log line with its stack, which callers never see. */
export function isFault(error: unknown): boolean {
  return !(error instanceof Refusal || error instanceof ConnectError);
}

export function toRefusal(error: unknown): Refusal {
  if (error instanceof Refusal) return error;
  return isDatabaseError(error)
    ? new Refusal("UNAVAILABLE", "the database is unavailable; a write may or may not have been stored")
    : new Refusal("INTERNAL", "internal error");
}

function toWireError(error: unknown): WireError {
  const refusal = toRefusal(error);
  const { reason, message, retryDelayMs = Infinity } = refusal;
  return create(ErrorSchema, {
    reason: ErrorReason[reason],
    message,
    retryable: isRetryable(refusal),
    retryDelay: toDuration(retryDelayMs),
  });
}

export function toConnectError(error: unknown): ConnectError {
  if (error instanceof ConnectError) return error;
  const { reason, message, retryDelayMs } = toRefusal(error);
  const headers = retryDelayMs ? { "retry-after": String(Math.ceil(retryDelayMs / 1000)) } : undefined;
  return new ConnectError(message, codes[reason], headers, [{ desc: ErrorSchema, value: toWireError(error) }]);
}

/**
 * The reply to a batch. If every item is refused it throws, so that `curl -f` tells the truth; the
 * results then travel as a detail, without their texts if they would be too long. If they are too long
 * even so, a packed call gets them as its reply.
 */
export function batchReply<Schema extends DescMessage, Outcome, Result extends object>(
  schema: Schema,
  outcomes: readonly (Outcome | Error)[],
  call: Call,
  toResult: (outcome: Outcome, position: number) => Result | undefined,
  isPacked = false,
): { results: (Result | { error: WireError })[] } {
  const results = outcomes
    .map((outcome, position) =>
      outcome instanceof Error ? { error: toWireError(outcome) } : toResult(outcome, position),
    )
    .filter((result) => result !== undefined);
  const errors = outcomes.filter((outcome): outcome is Error => outcome instanceof Error);
  for (const fault of new Set(errors.filter(isFault))) call.logFault(fault);
  if (errors.length < outcomes.length) return { results };

  const failure = toConnectError(errors[0]);
  const terse = errors.map((error) => ({ error: { ...toWireError(error), message: "" } }));
  const value = [results, terse]
    .map((each) => create(schema, { results: each } as unknown as MessageInitShape<Schema>))
    .find((reply) => toBinary(schema, reply).length <= maxDetailBytes);
  if (!value && isPacked) return { results };
  if (value) failure.details.push({ desc: schema, value });
  throw failure;
}

/** The reply to a batch whose successes have nothing to say. */
export function itemsReply(
  schema: DescMessage,
  outcomes: readonly unknown[],
  call: Call,
  isPacked = false,
): { results: { error?: WireError }[] } {
  return batchReply(schema, outcomes, call, () => success, isPacked);
}
