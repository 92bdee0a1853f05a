import type { Envelope } from "./message.ts";
import { liveLease, type Run, type State } from "./run.ts";

/** Chooses messages. Empty fields choose all. */
export interface Filter {
  readonly states: readonly State[];
  readonly senders: readonly string[];
  readonly type: string;
  readonly ref: string;
  readonly owner: string;
  readonly startAt: number;
  readonly endAt: number;
}

export const everyMessage: Filter = {
  states: [],
  senders: [],
  type: "",
  ref: "",
  owner: "",
  startAt: 0,
  endAt: Infinity,
};

/** The part of a filter that a message passes or fails for good. */
export function matchesPost(filter: Filter, envelope: Envelope, postedAt: number): boolean {
  return (
    postedAt >= filter.startAt &&
    postedAt < filter.endAt &&
    (filter.senders.length === 0 || filter.senders.includes(envelope.sender)) &&
    (filter.type === "" || filter.type === envelope.type) &&
    (filter.ref === "" || filter.ref === envelope.ref)
  );
}

/** The part that a change must check again as it writes. */
export function matchesState(filter: Filter, run: Run): boolean {
  return (
    (filter.states.length === 0 || filter.states.includes(run.state)) &&
    (filter.owner === "" || filter.owner === liveLease(run)?.owner)
  );
}
