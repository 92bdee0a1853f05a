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

/** Applies a step to the messages at `indexes`, splitting runs so that their neighbours stay as they are. */
export function stepMessages(indexes: readonly number[], step: Step): Rule<(Stepped | Refusal)[]> {
  return (before, moment) => {
    const chosen = new Set(indexes);
    const outcomes = new Map<number, Stepped | Refusal>();
    let segment = stepRuns(before, chosen, step, moment, outcomes);
    const early = before.group ? takenOutOfTurn(before, segment).flatMap(indexesOf) : [];
    if (early.length > 0) {
      const refusal = new Refusal("WRONG_STATE", "the message waits behind an earlier one of its group");
      for (const index of early) if (chosen.delete(index)) outcomes.set(index, refusal);
      segment = stepRuns(before, chosen, step, moment, outcomes);
    }
    return {
      segment: keepOrder(segment, moment),
      result: indexes.map((index) => outcomes.get(index) ?? messageNotFound()),
    };
  };
}

function stepRuns(
  segment: Segment,
  chosen: ReadonlySet<number>,
  step: Step,
  moment: Moment,
  outcomes: Map<number, Stepped | Refusal>,
): Segment {
  const runs = segment.runs.flatMap((run) => {
    const inRun = indexesOf(run).filter((index) => chosen.has(index));
    if (inRun.length === 0 || run.forgetAt <= moment.now) return run;
    const next = step(run, moment);
    const outcome = next instanceof Refusal ? next : { run: next, changed: next !== run };
    for (const index of inRun) outcomes.set(index, outcome);
    return next instanceof Refusal || next === run ? run : split(run, next, chosen);
  });
  return withRuns(segment, runs);
}

/** Returns the same segment if no run changed, which is how a write knows that there is nothing to store. */
export function withRuns(segment: Segment, runs: readonly Run[]): Segment {
  return runs.every((run, position) => run === segment.runs[position]) ? segment : { ...segment, runs };
}

function split(before: Run, after: Run, chosen: ReadonlySet<number>): Run[] {
  const pieces: Run[] = [];
  let from = before.from;
  for (let to = from + 1; to <= before.to; to++) {
    if (to < before.to && chosen.has(to) === chosen.has(from)) continue;
    pieces.push({ ...(chosen.has(from) ? after : before), from, to });
    from = to;
  }
  return pieces;
}
