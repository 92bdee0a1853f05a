import { limits } from "./limits.ts";
import type { Settings } from "./settings.ts";

export const openStates = ["delayed", "ready", "leased", "dead"] as const;
export const endStates = ["acked", "expired", "deleted", "replaced"] as const;
export type OpenState = (typeof openStates)[number];
export type State = OpenState | (typeof endStates)[number];

export type EventKind =
  | "delivered"
  | "lapsed"
  | "released"
  | "failed"
  | "died"
  | "redriven"
  | "acked"
  | "expired"
  | "deleted"
  | "cancelled"
  | "replaced"
  | "ignored";

export interface Event {
  readonly kind: EventKind;
  readonly at: number;
  readonly endpoint?: string;
  readonly owner?: string;
  readonly error?: string;
}

/** Who holds a lease. `reader` and `owner` may be empty. */
export interface Holder {
  readonly endpointId: string;
  readonly endpoint: string;
  readonly reader: string;
  readonly owner: string;
}

export interface LeaseTerms extends Holder {
  /** Random and chosen before the write, so that a rolled-back lease is never mistaken for a later one. */
  readonly id: string;
  /** `Infinity` when held until released. */
  readonly durationMs: number;
}

export interface Lease extends LeaseTerms {
  readonly endsAt: number;
  /** The call that last resumed it, if any. From then on the first call cannot know who has it. */
  readonly resumedBy: string;
}

/** Consecutive messages of a segment with one state and one history. `Infinity` means never. */
export interface Run {
  readonly from: number;
  /** Exclusive. */
  readonly to: number;
  readonly state: State;
  /** When it is first ready, which stays its place in line. */
  readonly placeAt: number;
  /** When its delay ends. */
  readonly readyAt: number;
  readonly expiresAt: number;
  /** When it has waited long enough to raise a notice. */
  readonly warnAt: number;
  /** When its history is over. */
  readonly forgetAt: number;
  readonly deliveries: number;
  /** The deliveries that say nothing about the message, and so do not count toward its limit. */
  readonly excused: number;
  readonly failures: number;
  /** Other posts of its record were replaced in its favour. */
  readonly standsForOthers?: true;
  /** It is dead, and its group has gone on without it. */
  readonly isSkipped: boolean;
  /** The latest lease, kept after its end so that a late ack can be recognised. */
  readonly lease: Lease | null;
  readonly hasContent: boolean;
  readonly timeline: readonly Event[];
}

/** All that a rule knows of the world. */
export interface Moment {
  readonly now: number;
  readonly settings: Settings;
}

export function hasEnded(run: Run): boolean {
  return run.forgetAt !== Infinity;
}

/** The lease, while it is in force. */
export function liveLease(run: Run): Lease | null {
  return run.state === "leased" ? run.lease : null;
}

/** The times of a lifetime that starts at `startAt`. */
export function lifetimeFrom(
  startAt: number,
  lifetimeMs: number,
  { warnAtPercent }: Settings,
): Pick<Run, "expiresAt" | "warnAt"> {
  const warnAt = warnAtPercent > 0 ? startAt + Math.ceil((lifetimeMs * warnAtPercent) / 100) : Infinity;
  return { expiresAt: startAt + lifetimeMs, warnAt };
}

/** Delayed, ready or leased. */
export function isWaiting(run: Run): boolean {
  return run.state !== "dead" && !hasEnded(run);
}

export function record(run: Run, event: Event): Run {
  return { ...run, timeline: [...run.timeline.slice(1 - limits.timelineEvents), event] };
}

export function lease(run: Run, terms: LeaseTerms, now: number): Run {
  return {
    ...record(run, { kind: "delivered", at: now, endpoint: terms.endpoint, owner: terms.owner }),
    state: "leased",
    deliveries: run.deliveries + 1,
    lease: { ...terms, endsAt: now + terms.durationMs, resumedBy: "" },
  };
}

export function excuse(run: Run): Run {
  return { ...run, excused: Math.min(run.excused + 1, run.deliveries) };
}

/** Ends a lease without an ack. The delivery limit catches a message that crashes its readers. */
export function requeue(run: Run, event: Event, delayMs: number, settings: Settings): Run {
  const returned = record(run, event);
  if (run.deliveries - run.excused >= settings.maxDeliveries) {
    return die(returned, event.at, `delivered ${run.deliveries} times without an ack`);
  }
  return delayMs > 0 ? { ...returned, state: "delayed", readyAt: event.at + delayMs } : { ...returned, state: "ready" };
}

export function die(run: Run, at: number, error: string): Run {
  return { ...record(run, { kind: "died", at, error }), state: "dead" };
}

export function end(run: Run, state: (typeof endStates)[number], event: Event, settings: Settings): Run {
  const keeps = {
    acked: settings.keepAckedBodies,
    expired: settings.keepExpiredBodies,
    deleted: false,
    replaced: false,
  };
  return {
    ...record(run, event),
    state,
    forgetAt: event.at + settings.historyMs,
    hasContent: run.hasContent && keeps[state],
  };
}
