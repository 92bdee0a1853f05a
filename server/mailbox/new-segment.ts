import type { Group } from "./group.ts";
import type { Content, Envelope } from "./message.ts";
import { type LeaseTerms, lease, lifetimeFrom, type Moment, type Run } from "./run.ts";
import type { CopyOf, Segment } from "./segment.ts";

/** Beyond these, updates of a segment's document get slow. A larger message is a segment of one. */
export const maxSegmentMessages = 256;
const maxSegmentBytes = 256 * 1024;

/** A message that has passed its checks and is not stored yet. */
export interface Draft {
  readonly envelope: Envelope;
  readonly content: Content;
  readonly size: number;
  /** The part of the size that is not content. */
  readonly labelBytes: number;
  readonly delayMs: number;
  readonly lifetimeMs: number;
  readonly isRequest: boolean;
  /** Set to store it already held. */
  readonly assignment: LeaseTerms | null;
  readonly copyOf?: CopyOf;
}

/**
 * Cuts consecutive items into groups that each fit one segment. `belongsWith` can cut more often.
 * Stored batch keys depend on where this cuts, so the bounds above are part of the data format.
 */
export function packIntoSegments<Item>(
  items: readonly Item[],
  draftsOf: (item: Item) => readonly Draft[],
  belongsWith: (item: Item, first: Item) => boolean = () => true,
): [Item, ...Item[]][] {
  const groups: [Item, ...Item[]][] = [];
  let messages = 0;
  let bytes = 0;
  for (const item of items) {
    const drafts = draftsOf(item);
    const size = drafts.reduce((sum, draft) => sum + draft.size, 0);
    // A request or a copy fills a segment by itself.
    const count = drafts[0]?.isRequest || drafts[0]?.copyOf ? maxSegmentMessages : drafts.length;
    const group = groups.at(-1);
    messages += count;
    bytes += size;
    if (group && messages <= maxSegmentMessages && bytes <= maxSegmentBytes && belongsWith(item, group[0])) {
      group.push(item);
    } else {
      groups.push([item]);
      messages = count;
      bytes = size;
    }
  }
  return groups;
}

export function newSegment(id: string, drafts: readonly Draft[], group: Group | null, moment: Moment): Segment {
  const runs: Run[] = [];
  let from = 0;
  drafts.forEach((draft, index) => {
    const next = drafts[index + 1];
    if (next && startsAlike(draft, next)) return;
    const run = newRun(from, index + 1, draft, moment);
    // In a group a delay does not change the order.
    runs.push(group ? { ...run, placeAt: moment.now } : run);
    from = index + 1;
  });
  const [first] = drafts;
  return {
    id,
    postedAt: moment.now,
    sizes: drafts.map((draft) => draft.size),
    runs,
    request: first?.isRequest ? { senderId: first.envelope.senderId, answer: null } : null,
    copyOf: first?.copyOf ?? null,
    group,
  };
}

function startsAlike(a: Draft, b: Draft): boolean {
  return a.delayMs === b.delayMs && a.lifetimeMs === b.lifetimeMs && a.assignment === b.assignment;
}

function newRun(from: number, to: number, draft: Draft, { now, settings }: Moment): Run {
  const readyAt = now + draft.delayMs;
  const { expiresAt, warnAt } = lifetimeFrom(readyAt, settings.lifetimeMs, settings);
  const run: Run = {
    from,
    to,
    state: draft.delayMs > 0 ? "delayed" : "ready",
    placeAt: readyAt,
    readyAt,
    expiresAt: Math.min(readyAt + draft.lifetimeMs, expiresAt),
    // By the mailbox's lifetime, or a message that is meant to be brief would use up its backlog's one warning.
    warnAt: draft.isRequest ? Infinity : warnAt,
    forgetAt: Infinity,
    deliveries: 0,
    excused: 0,
    failures: 0,
    isSkipped: false,
    lease: null,
    hasContent: true,
    timeline: [],
  };
  return draft.assignment ? lease(run, draft.assignment, now) : run;
}
