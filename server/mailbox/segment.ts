import { Refusal } from "../base/refusal.ts";
import type { Group } from "./group.ts";
import type { Content } from "./message.ts";
import { keepOrder, takenOutOfTurn } from "./order-rules.ts";
import type { Moment, Run } from "./run.ts";

export interface Answer {
  readonly fingerprint: string;
  readonly response: Content | null;
  readonly refusal: string;
}

/** Marks a segment as one feed's copy of a publication. */
export interface CopyOf {
  /** Also the segment's stamp, which makes a copy unique by feed and publication. */
  readonly publicationId: string;
  /** Whether its content is stored once, with the publication. */
  readonly isShared: boolean;
}

/** The state of the messages that one commit accepted for one mailbox. Their content lies beside it. */
export interface Segment {
  readonly id: string;
  readonly postedAt: number;
  /** Of each message, in bytes. */
  readonly sizes: readonly number[];
  /** They cover every index, in order. */
  readonly runs: readonly Run[];
  /** A request is a segment of one. */
  readonly request: { readonly senderId: string; readonly answer: Answer | null } | null;
  readonly copyOf: CopyOf | null;
  readonly group: Group | null;
}

/** Every state change is one of these: pure, so that it can be applied again after a lost race. */
export type Rule<Result> = (segment: Segment, moment: Moment) => { segment: Segment; result: Result };

/** A rule for single messages. Returning the same run means success with nothing to change. */
export type Step = (run: Run, moment: Moment) => Run | Refusal;

export function runAt(segment: Segment, index: number): Run | undefined {
  return segment.runs.find((run) => index < run.to);
}

export function indexesOf(run: Run): number[] {
  return Array.from({ length: run.to - run.from }, (_, offset) => run.from + offset);
}

export function messageNotFound(): Refusal {
  return new Refusal("NOT_FOUND", "there is no such message, or its history is over");
}

/** What a step did to one message. */
export interface Stepped {
  readonly run: Run;
  readonly changed: boolean;
}

/** By index, 1 for each message that a step is for. */
type Chosen = Uint8Array;

/** Applies a step to the messages at `indexes`, splitting runs so that their neighbours stay as they are. */
export function stepMessages(indexes: readonly number[], step: Step): Rule<(Stepped | Refusal)[]> {
  return (before, moment) => {
    const chosen: Chosen = new Uint8Array(before.sizes.length);
    for (const index of indexes) chosen[index] = 1;
    const outcomes = new Array<Stepped | Refusal | undefined>(chosen.length);
    let segment = stepRuns(before, chosen, step, moment, outcomes);
    const early = before.group ? takenOutOfTurn(before, segment).flatMap(indexesOf) : [];
    if (early.length > 0) {
      const refusal = new Refusal("WRONG_STATE", "the message waits behind an earlier one of its group");
      for (const index of early) {
        if (chosen[index]) outcomes[index] = refusal;
        chosen[index] = 0;
      }
      segment = stepRuns(before, chosen, step, moment, outcomes);
    }
    return {
      segment: keepOrder(segment, moment),
      result: indexes.map((index) => outcomes[index] ?? messageNotFound()),
    };
  };
}

function stepRuns(
  segment: Segment,
  chosen: Chosen,
  step: Step,
  moment: Moment,
  outcomes: (Stepped | Refusal | undefined)[],
): Segment {
  const runs: Run[] = [];
  for (const run of segment.runs) {
    let first = run.from;
    while (first < run.to && !chosen[first]) first += 1;
    if (first === run.to || run.forgetAt <= moment.now) {
      runs.push(run);
      continue;
    }
    const next = step(run, moment);
    const outcome = next instanceof Refusal ? next : { run: next, changed: next !== run };
    for (let index = first; index < run.to; index++) if (chosen[index]) outcomes[index] = outcome;
    runs.push(...(next instanceof Refusal || next === run ? [run] : split(run, next, chosen)));
  }
  return withRuns(segment, runs);
}

/** Returns the same segment if no run changed, which is how a write knows that there is nothing to store. */
export function withRuns(segment: Segment, runs: readonly Run[]): Segment {
  return runs.every((run, position) => run === segment.runs[position]) ? segment : { ...segment, runs };
}

function split(before: Run, after: Run, chosen: Chosen): Run[] {
  const pieces: Run[] = [];
  let from = before.from;
  for (let to = from + 1; to <= before.to; to++) {
    if (to < before.to && chosen[to] === chosen[from]) continue;
    pieces.push({ ...(chosen[from] ? after : before), from, to });
    from = to;
  }
  return pieces;
}
