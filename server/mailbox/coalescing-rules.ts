import { frontOf, keepOrder } from "./order-rules.ts";
import { end, type Moment, type Run } from "./run.ts";
import { indexesOf, runAt, type Segment, type Step } from "./segment.ts";
import { stepMessages } from "./step-messages.ts";

// Every post is stored, so that it has an id, a key and a fate. Coalescing then ends the spare ones as
// replaced. A record's segment has one open message at most.

export type Coalesced = "tookPlace" | "dropped";

/** The kept must be stored first, and the replaced only if that succeeds: then a crash loses nothing. */
export interface Merger {
  readonly kept: Segment[];
  readonly replaced: Segment[];
}

const replace: Step = (run, { now, settings }) => end(run, "replaced", { kind: "replaced", at: now }, settings);

/** For a new segment, whose messages arrived together. */
export function coalesceWithin(segment: Segment, moment: Moment): Segment {
  const coalescing = segment.group?.coalescing ?? "none";
  if (coalescing === "none" || segment.sizes.length === 1) return segment;
  const indexes = segment.runs.flatMap(indexesOf);
  const spare = coalescing === "keepLatest" ? indexes.slice(0, -1) : indexes.slice(1);
  const merged = stepMessages(spare, replace)(segment, moment).segment;
  return standFor(merged, coalescing === "keepFirst" ? segment.runs : []);
}

/** Takes a record's last segments, in the order of their posts. */
export function coalesce(stored: readonly Segment[], moment: Moment): Merger {
  const open = stored.filter(frontOf);
  return open.at(-1)?.group?.coalescing === "keepLatest" ? keepLatest(open, moment) : keepFirst(open, moment);
}

/** What the post's result says. */
export function coalescedAt(segment: Segment, index: number): Coalesced | undefined {
  const { group } = segment;
  if (group?.coalescing === "keepLatest") return index > 0 || group.tookPlace ? "tookPlace" : undefined;
  return runAt(segment, index)?.state === "replaced" ? "dropped" : undefined;
}

function keepLatest(open: readonly Segment[], moment: Moment): Merger {
  const latest = open.at(-1);
  const older = open.slice(0, -1).filter((segment) => frontOf(segment)?.state !== "leased");
  if (!latest || older.length === 0) return { kept: [], replaced: [] };
  // Concurrent posts can commit out of order, and then the head is the one that came first.
  const first = [...older, latest].find(({ group }) => group?.isHead) ?? older[0];
  const marked = (segment: Segment): Segment =>
    segment === first ? segment : { ...segment, group: segment.group && { ...segment.group, tookPlace: true } };
  const placeAt = Math.min(...older.map((segment) => frontOf(segment)?.placeAt ?? Infinity));
  return {
    kept: [withFront(standFor(marked(latest), []), (run) => ({ ...run, placeAt: Math.min(run.placeAt, placeAt) }))],
    replaced: older.map((segment) => replaceFront(marked(segment), moment)),
  };
}

/** A reader that has had a message may have read the record before the newer save, so only an untaken one counts. */
function keepFirst(open: readonly Segment[], moment: Moment): Merger {
  const kept = new Map<string, Segment>();
  const replaced: Segment[] = [];
  let first: Segment | undefined;
  for (const segment of open.toSorted((a, b) => Number(b.group?.isHead) - Number(a.group?.isHead))) {
    const front = frontOf(segment);
    if (!front || front.lease) {
      first = undefined;
    } else if (first && first.group?.type === segment.group?.type) {
      first = standFor(first, [front]);
      kept.set(first.id, first);
      replaced.push(replaceFront(segment, moment));
    } else {
      first = segment;
    }
  }
  return { kept: [...kept.values()], replaced };
}

/** Marks the kept message. It comes no later, and lives no shorter, than those that are `dropped` in its favour. */
function standFor(segment: Segment, dropped: readonly Run[]): Segment {
  return withFront(segment, (run) => ({
    ...run,
    standsForOthers: true,
    readyAt: Math.min(run.readyAt, ...dropped.map(({ readyAt }) => readyAt)),
    expiresAt: Math.max(run.expiresAt, ...dropped.map(({ expiresAt }) => expiresAt)),
  }));
}

function replaceFront(segment: Segment, moment: Moment): Segment {
  return keepOrder(
    withFront(segment, (run) => replace(run, moment) as Run),
    moment,
  );
}

function withFront(segment: Segment, change: (run: Run) => Run): Segment {
  const front = frontOf(segment);
  return { ...segment, runs: segment.runs.map((run) => (run === front ? change(run) : run)) };
}
