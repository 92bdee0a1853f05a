import { day, hour, minute, second } from "../base/clock.ts";
import { invalid, Refusal } from "../base/refusal.ts";

const kibibyte = 1024;
const mebibyte = 1024 * kibibyte;

/** Every limit that a caller can meet. GetSettings reports them under these names. */
export const limits = {
  headersPerMessage: 10,
  messageBytes: mebibyte,
  tagsPerMessage: 100,
  /** A key, type, tag, ref, group, record, owner, reader or header name. */
  labelBytes: 256,
  nameBytes: 200,
  topicsPerAccount: 1000,
  routesPerAccount: 10_000,
  listenersPerAccount: 1000,
  urlBytes: 2 * kibibyte,
  /** For one listener. */
  requestsInFlight: 100,
  listenerResponseBytes: mebibyte,
  recipientsPerPublication: 100_000,
  tagsPerSubscriptionList: 10_000,
  /** From one address, on one server. */
  unknownCodesPerMinute: 20,
  /** Messages, receipts, ids, topics, grants or readers in one list. */
  batchItems: 1000,
  /** Room for a message of control characters as JSON, where each takes six bytes. */
  callBytes: 8 * mebibyte,
  /** For Enroll over HTTP. */
  keylessCallBytes: 4 * kibibyte,
  /** Above what a full batch with every header and tag has. */
  fieldsPerCall: 200_000,
  /** A reply passes this by at most one message, which keeps it under gRPC's usual 4 MiB. */
  replyBytes: 2 * mebibyte,
  unackedMessages: 10_000,
  unackedBytes: 64 * mebibyte,
  /** Also a listener's longest time-out and batch wait. */
  waitMs: 5 * minute,
  minHeartbeatMs: second,
  minLeaseMs: second,
  leaseMs: 12 * hour,
  /** Also the longest life of an enrolment code. */
  delayMs: 366 * day,
  /** Also the longest history. */
  lifetimeMs: 3660 * day,
  errorCharacters: 256,
  timelineEvents: 32,
  auditCharacters: 2000,
  // The rest hold on each server. Admin keys count as back-ends.
  deviceCallsPerSecond: 2000,
  backendCallsPerSecond: 20_000,
  /** Under way at once, streams and waits among them. */
  callsPerDevice: 1000,
  callsPerBackend: 10_000,
  callsPerAccount: 150_000,
  callsPerServer: 200_000,
  streamsPerDevice: 100,
  /** Of the requests under way. */
  bytesPerEndpoint: 128 * mebibyte,
  bytesPerAccount: 256 * mebibyte,
  bytesPerServer: 512 * mebibyte,
  /** On each port. */
  connections: 200_000,
} as const;

export type LimitName = keyof typeof limits;

export function checkLimit(what: string, value: number, limit: LimitName): void {
  if (value > limits[limit]) throw overLimit(what, value, limit);
}

export function overLimit(what: string, value: number, limit: LimitName): Refusal {
  return new Refusal("LIMIT_EXCEEDED", `${what}: ${value} is above the limit of ${limits[limit]} (${limit})`);
}

/** Returns the label's size in bytes. */
export function checkLabel(what: string, label: string): number {
  if (label === "") return 0;
  const bytes = Buffer.byteLength(label);
  checkLimit(`bytes in ${what}`, bytes, "labelBytes");
  return bytes;
}

export function checkBatchSize(what: string, count: number): void {
  if (count === 0) throw invalid(`${what} must not be empty`);
  checkLimit(what, count, "batchItems");
}

/** An error text is cut rather than refused: a long stack trace must not keep a failure from being reported. */
export function cutShort(error: string): string {
  return error.slice(0, limits.errorCharacters).toWellFormed();
}
