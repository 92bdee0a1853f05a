import type { Group } from "../mailbox/group.ts";
import { readyRuns } from "../mailbox/lease-rules.ts";
import { frontOf, isHeldByDead } from "../mailbox/order-rules.ts";
import { type Holder, hasEnded, isWaiting, liveLease, type OpenState, type Run } from "../mailbox/run.ts";
import type { Segment } from "../mailbox/segment.ts";
import { nextChangeAt, returnsAt } from "../mailbox/time-rules.ts";
import { stateTermsOf } from "./terms.ts";

export type Counts = Record<OpenState, number>;
export type StoredOwner = Omit<Holder, "reader">;

/** What indexes and aggregations need to know of a segment's state. All of it is derived from the runs. */
export interface Summary {
  /**
   * With a ready message: its place in line, shifted below zero, so that it is claimable by any
   * server's clock. Otherwise: when a delay or lease ends. A claim scans up to the present.
   */
  claimOrder?: number;
  /** When time next changes the segment. */
  dueAt?: number;
  /** When a message of it has waited long enough to raise a notice. */
  warnAt?: number;
  /** For the TTL index: when the history of all its messages is over. */
  removeAt?: Date;
  /** Its group's key: while it has a message that is not passed, and while it is the head. */
  openIn?: string;
  headOf?: string;
  /** 1 if a dead message of it holds up its group. */
  heldGroups?: number;
  counts: Counts;
  /** The place of its oldest ready or leased message. */
  oldestAt: number;
  owners: StoredOwner[];
  stateTerms: string[];
}

const readyShift = 2 ** 48;

export function noCounts(): Counts {
  return { delayed: 0, ready: 0, leased: 0, dead: 0 };
}

export function summarize(segment: Segment): Summary {
  const counts = noCounts();
  const owners = new Map<string, StoredOwner>();
  let dueAt = Infinity;
  let warnAt = Infinity;
  let oldestAt = Infinity;
  let removeAt = 0;
  for (const run of segment.runs) {
    if (!hasEnded(run)) counts[run.state as OpenState] += run.to - run.from;
    if (run.state === "ready" || run.state === "leased") oldestAt = Math.min(oldestAt, run.placeAt);
    dueAt = Math.min(dueAt, nextChangeAt(segment, run));
    if (isWaiting(run)) warnAt = Math.min(warnAt, run.warnAt);
    removeAt = Math.max(removeAt, keptUntil(segment, run));
    const held = liveLease(run);
    if (held?.owner) {
      const { endpointId, endpoint, owner } = held;
      owners.set(endpointId + owner, { endpointId, endpoint, owner });
    }
  }
  const claimOrder = claimOrderOf(segment);
  return {
    ...(segment.group && summarizeGroup(segment, segment.group)),
    ...(claimOrder < Infinity && { claimOrder }),
    ...(dueAt < Infinity && { dueAt }),
    ...(warnAt < Infinity && { warnAt }),
    ...(removeAt < Infinity && { removeAt: new Date(removeAt) }),
    counts,
    oldestAt,
    owners: [...owners.values()],
    stateTerms: stateTermsOf(segment),
  };
}

function claimOrderOf(segment: Segment): number {
  const [next] = readyRuns(segment, 0);
  if (next) return next.placeAt - readyShift;
  if (!segment.group) return Math.min(...segment.runs.map(returnsAt));
  const front = frontOf(segment);
  const awaited = segment.runs.filter((run) => run === front || run.state === "leased");
  return segment.group.isHead ? Math.min(...awaited.map(returnsAt)) : Infinity;
}

function summarizeGroup(segment: Segment, { key, isHead }: Group): Partial<Summary> {
  return {
    ...(frontOf(segment) && { openIn: key }),
    ...(isHead && { headOf: key }),
    heldGroups: Number(isHeldByDead(segment)),
  };
}

/** A copy that ends early stays as long as one that expires, so that a roll call can show both. */
function keptUntil({ copyOf }: Segment, { forgetAt, expiresAt, timeline }: Run): number {
  const endedAt = timeline.at(-1)?.at ?? expiresAt;
  return copyOf ? forgetAt + Math.max(0, expiresAt - endedAt) : forgetAt;
}
