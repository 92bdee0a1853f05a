import { Refusal } from "../base/refusal.ts";
import type { Group } from "./group.ts";
import type { Content } from "./message.ts";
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

/** Returns the same segment if no run changed, which is how a write knows that there is nothing to store. */
export function withRuns(segment: Segment, runs: readonly Run[]): Segment {
  return runs.every((run, position) => run === segment.runs[position]) ? segment : { ...segment, runs };
}
