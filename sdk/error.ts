import { durationMs } from "@bufbuild/protobuf/wkt";
import { Code, ConnectError } from "@connectrpc/connect";
import {
  type ErrorReason,
  ErrorReasonSchema,
  ErrorSchema,
  type Error as WireError,
} from "./gen/messagebox/v1/error_pb.ts";

type RequestReason = "REFUSED" | "NOT_PICKED_UP" | "UNANSWERED" | "PENDING";
type DeviceReason = "STORAGE_FULL" | "STORAGE_FAILED" | "OTHER_IDENTITY" | "UNSUPPORTED";

/** The server's reasons, and the SDK's own. */
export type Reason = keyof typeof ErrorReason | RequestReason | DeviceReason | "LEASE_LOST" | "CANCELLED";

/** Every failure of a call. */
export class MessageboxError extends Error {
  override readonly name: string = "MessageboxError";
  readonly reason: Reason;
  /** Whether the same call may succeed later. The SDK has already retried what passes quickly. */
  readonly retryable: boolean;
  /** How long the server has asked its caller to wait. */
  retryDelayMs = 0;

  constructor(reason: Reason, message: string, retryable = false, cause?: unknown) {
    super(message, cause === undefined ? undefined : { cause });
    // Browsers before Chromium 93 ignore that option.
    if (cause !== undefined && this.cause === undefined) this.cause = cause;
    this.reason = reason;
    this.retryable = retryable;
  }
}

/** A request that was stored and has no response. While it is `PENDING`, `getResponse(id)` can still collect one. */
export class RequestError extends MessageboxError {
  override readonly name: string = "RequestError";
  readonly id: string;

  constructor(id: string, reason: Reason, message: string) {
    super(reason, message, reason === "PENDING" || reason === "NOT_PICKED_UP");
    this.id = id;
  }
}

/** For errors that come from a proxy or the RPC layer, and so carry no reason. */
const reasonsByCode: Partial<Record<Code, Reason>> = {
  [Code.InvalidArgument]: "INVALID_ARGUMENT",
  [Code.ResourceExhausted]: "LIMIT_EXCEEDED",
  [Code.Unauthenticated]: "UNAUTHENTICATED",
  [Code.PermissionDenied]: "PERMISSION_DENIED",
  [Code.Unimplemented]: "NOT_FOUND",
};

export function toReason(reason: ErrorReason): Reason {
  // From the schema, which a device's build has anyway, where the enum would add to its size.
  return (ErrorReasonSchema.value[reason]?.localName ?? "UNSPECIFIED") as Reason;
}

export function fromWireError({ reason, message, retryable, retryDelay }: WireError, cause?: unknown): MessageboxError {
  const name = toReason(reason);
  const error = new MessageboxError(name, message || name, retryable, cause);
  if (retryDelay) error.retryDelayMs = durationMs(retryDelay);
  return error;
}

export function toMessageboxError(thrown: unknown): MessageboxError {
  if (thrown instanceof MessageboxError) return thrown;
  const error = ConnectError.from(thrown);
  const [detail] = error.findDetails(ErrorSchema);
  if (detail) return fromWireError(detail, error);
  // The request never left, because a field has a value that its type does not allow.
  if (/^(serialize binary|cannot encode)/.test(error.rawMessage)) {
    return new MessageboxError("INVALID_ARGUMENT", error.rawMessage, false, error);
  }
  const reason = reasonsByCode[error.code];
  if (reason) return new MessageboxError(reason, error.rawMessage, false, error);
  return new MessageboxError("UNAVAILABLE", `cannot reach Messagebox: ${error.rawMessage}`, true, error);
}

/** Whether the SDK retries it by itself. A full mailbox may stay full for long, so its caller decides. */
export function isPassing(error: unknown): boolean {
  return error instanceof MessageboxError && (error.reason === "UNAVAILABLE" || error.reason === "OVERLOADED");
}

export function hasReason(error: unknown, reason: Reason): boolean {
  return error instanceof MessageboxError && error.reason === reason;
}

export function invalidArgument(message: string): MessageboxError {
  return new MessageboxError("INVALID_ARGUMENT", message);
}

export function cancelled(cause?: unknown): MessageboxError {
  return new MessageboxError("CANCELLED", "the call was aborted, or its client closed", false, cause);
}
