import { Refusal } from "../base/refusal.ts";
import { mailboxIdOf } from "./ids.ts";
import { nextInOrder } from "./order-rules.ts";
import { excuse, type Holder, type LeaseTerms, lease, liveLease, type Run } from "./run.ts";
import type { Rule, Segment, Step } from "./segment.ts";
import { stepMessages } from "./step-messages.ts";

/** An amount of messages. As a bound, the last message may pass `bytes`, or a large one would never fit. */
export interface Amount {
  messages: number;
  bytes: number;
}

export interface Taken {
  readonly index: number;
  readonly run: Run;
}

/** Says which runs of a segment a reader may take, in the order in which it should. */
export type Choice = (segment: Segment, now: number) => Run[];

export const readyRuns: Choice = (segment) =>
  segment.group
    ? nextInOrder(segment)
    : segment.runs.filter((run) => run.state === "ready").sort((a, b) => a.placeAt - b.placeAt);

/** Which of its endpoint's live leases a reader gets back. */
export interface Resumption {
  /** Those of its own reader id, or else of its owner label. */
  readonly isOwn: boolean;
  /** And in this mailbox those of any reader, unless they are held until released. */
  readonly takesOver: string | undefined;
}

/** The leases that this call has not resumed yet. */
export function resumableRuns({ endpointId, reader, owner }: Holder, resumption: Resumption, callId: string): Choice {
  return (segment, now) =>
    segment.runs.filter((run) => {
      const held = liveLease(run);
      if (held?.endpointId !== endpointId || held.resumedBy === callId || run.expiresAt <= now) return false;
      if (resumption.takesOver === mailboxIdOf(segment.id) && held.endsAt < Infinity) return true;
      return resumption.isOwn && (reader ? held.reader === reader : held.owner === owner);
    });
}

export function leaseUnder(terms: LeaseTerms): Step {
  return (run, { now }) => lease(run, terms, now);
}

/** Renews the lease and keeps its receipt. */
export function resumeBy({ reader }: Holder, callId: string): Step {
  return (run, { now }) => {
    if (!run.lease) return run;
    const renewal = { reader: reader || run.lease.reader, endsAt: now + run.lease.durationMs, resumedBy: callId };
    return { ...run, lease: { ...run.lease, ...renewal } };
  };
}

/** Applies `step` to the first chosen messages, up to `amount`. */
export function take(choose: Choice, amount: Amount, step: Step): Rule<Taken[]> {
  return (before, moment) => {
    const indexes: number[] = [];
    let bytes = 0;
    for (const { from, to } of choose(before, moment.now)) {
      for (let index = from; index < to && indexes.length < amount.messages && bytes <= amount.bytes; index++) {
        indexes.push(index);
        bytes += before.sizes[index] ?? 0;
      }
    }
    const { segment, result } = (before.group ? stepTurn : stepMessages)(indexes, step)(before, moment);
    const taken: Taken[] = [];
    indexes.forEach((index, position) => {
      const outcome = result[position];
      if (outcome && !(outcome instanceof Refusal)) taken.push({ index, run: outcome.run });
    });
    return { segment, result: taken };
  };
}

/** Those behind the first are excused, or a message that crashes its readers would take them with it. */
function stepTurn(indexes: readonly number[], step: Step): ReturnType<typeof stepMessages> {
  const stepBehind: Step = (run, moment) => {
    const next = step(run, moment);
    return next instanceof Refusal || next.deliveries === run.deliveries ? next : excuse(next);
  };
  return (before, moment) => {
    const first = stepMessages(indexes.slice(0, 1), step)(before, moment);
    const behind = stepMessages(indexes.slice(1), stepBehind)(first.segment, moment);
    return { segment: behind.segment, result: [...first.result, ...behind.result] };
  };
}

/** Oldest first. Within one millisecond the order of posting decides. */
export function byPlace(a: { segment: Segment; run: Run }, b: { segment: Segment; run: Run }): number {
  return (
    a.run.placeAt - b.run.placeAt ||
    Number(a.segment.id > b.segment.id) - Number(a.segment.id < b.segment.id) ||
    a.run.from - b.run.from
  );
}
