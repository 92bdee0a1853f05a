import { Refusal } from "../base/refusal.ts";
import { type Holder, type LeaseTerms, lease, liveLease, type Run } from "./run.ts";
import { type Rule, type Segment, type Step, stepMessages } from "./segment.ts";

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
  segment.runs.filter((run) => run.state === "ready").sort((a, b) => a.placeAt - b.placeAt);

/** The holder's live leases that this call has not resumed yet. */
export function resumableRuns({ endpointId, reader, owner }: Holder, callId: string): Choice {
  return (segment, now) =>
    segment.runs.filter((run) => {
      const held = liveLease(run);
      if (held?.endpointId !== endpointId || held.resumedBy === callId || run.expiresAt <= now) return false;
      return reader ? held.reader === reader : held.owner === owner;
    });
}

export function leaseUnder(terms: LeaseTerms): Step {
  return (run, { now }) => lease(run, terms, now);
}

/** Renews the lease and keeps its receipt. */
export function resumeBy(callId: string): Step {
  return (run, { now }) =>
    run.lease ? { ...run, lease: { ...run.lease, endsAt: now + run.lease.durationMs, resumedBy: callId } } : run;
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
    const { segment, result } = stepMessages(indexes, step)(before, moment);
    const taken: Taken[] = [];
    indexes.forEach((index, position) => {
      const outcome = result[position];
      if (outcome && !(outcome instanceof Refusal)) taken.push({ index, run: outcome.run });
    });
    return { segment, result: taken };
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
