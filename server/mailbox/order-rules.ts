import { hasEnded, liveLease, type Moment, type Run, record } from "./run.ts";
import { runAt, type Segment, withRuns } from "./segment.ts";

// Within a group's head, one lease at a time holds the first few messages. That is a turn.

/** It no longer stands in the way of those behind it. */
function isPassed(run: Run): boolean {
  return hasEnded(run) || (run.state === "dead" && run.isSkipped);
}

/** The first run of a group's segment that is not passed. Without one, the segment has left its group. */
export function frontOf({ group, runs }: Segment): Run | undefined {
  return group ? runs.find((run) => !isPassed(run)) : undefined;
}

/** The runs that the next turn may take. */
export function nextInOrder({ group, runs }: Segment): Run[] {
  if (!group?.isHead || runs.some(liveLease)) return [];
  const inLine = runs.filter((run) => !isPassed(run));
  const stop = inLine.findIndex((run) => run.state !== "ready");
  return stop < 0 ? inLine : inLine.slice(0, stop);
}

export function isBlocked(segment: Segment, run: Run, index: number): boolean {
  if (!segment.group || (run.state !== "ready" && run.state !== "delayed")) return false;
  return !segment.group.isHead || frontOf(segment)?.from !== index;
}

export function isHeldByDead(segment: Segment): boolean {
  return segment.group?.isHead === true && frontOf(segment)?.state === "dead";
}

/** Whether a change gives the segment's group something to do: find a new head, or coalesce. */
export function needsTending(before: Segment, after: Segment): boolean {
  if (!after.group) return false;
  const [was, is] = [frontOf(before), frontOf(after)];
  if (!was || !is) return was !== is;
  return after.group.coalescing === "keepLatest" && was.state === "leased" && is.state !== "leased";
}

/** The runs that a change has handed out ahead of their turn. */
export function takenOutOfTurn(before: Segment, after: Segment): Run[] {
  let turn = before.runs.find(liveLease)?.lease?.id;
  let isOpen = after.group?.isHead === true;
  return after.runs.filter((run) => {
    const was = runAt(before, run.from) ?? run;
    const isTaken = run.deliveries > was.deliveries || (run.state === "leased" && was.state !== "leased");
    if (isTaken) turn ??= run.lease?.id;
    const isEarly = isTaken && !(isOpen && run.lease?.id === turn);
    if (isEarly || !(run.state === "leased" || isPassed(run))) isOpen = false;
    return isEarly;
  });
}

/** Applies what one message's change means for its group. Every change of a segment ends here. */
export function keepOrder(segment: Segment, { now, settings }: Moment): Segment {
  const { group } = segment;
  if (!group) return segment;
  // Under keep-latest the next post replaces a dead message, which a later redrive could not undo.
  const skipsDead = settings.skipDead && group.coalescing !== "keepLatest";
  const returned = new Set<string | undefined>();
  const runs = segment.runs.map((run): Run => {
    if (run.state === "leased") {
      return returned.has(run.lease?.id) ? { ...record(run, { kind: "released", at: now }), state: "ready" } : run;
    }
    if (!hasEnded(run)) returned.add(run.lease?.id);
    return run.state === "dead" && skipsDead && !run.isSkipped ? { ...run, isSkipped: true } : run;
  });
  const isHead = group.isHead && !runs.every(isPassed);
  if (isHead !== group.isHead) return { ...segment, runs, group: { ...group, isHead } };
  return withRuns(segment, runs);
}

/** For the first segment of a group that has no head. */
export function promote(segment: Segment, moment: Moment): Segment {
  return keepOrder({ ...segment, group: segment.group && { ...segment.group, isHead: true } }, moment);
}
