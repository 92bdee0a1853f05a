import type { Filter, UpdateFilter } from "mongodb";
import { chunks } from "../base/chunks.ts";
import { groupBy } from "../base/group-by.ts";
import { Refusal } from "../base/refusal.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { readyRuns } from "../mailbox/lease-rules.ts";
import { liveLease } from "../mailbox/run.ts";
import { runAt } from "../mailbox/segment.ts";
import { bulkWrite, type Operation, type Probed } from "./bulk-write.ts";
import type { Database } from "./database.ts";
import { leftOutBy } from "./insert-unless-known.ts";
import type { SegmentDocument, Versioned } from "./segment-document.ts";
import { byIds, readStates } from "./segment-reads.ts";
import { toUpdate } from "./segment-update.ts";

/** MongoDB stores one part of a long write while the next is being encoded, and on another core. */
const minPartDocuments = 250;
const maxParts = 4;

interface Inserted extends Probed {
  /** The positions of the documents that a known key kept out. */
  readonly leftOut: Set<number>;
}

/**
 * Throws if the outcome is unknown. With a group among the documents the first collision keeps out all
 * behind it, so that none overtakes another.
 */
export async function insertSegments(
  database: Database,
  documents: readonly SegmentDocument[],
  nextChange: number,
): Promise<Inserted> {
  const ordered = documents.some(({ group }) => group);
  const size = ordered ? documents.length : Math.max(minPartDocuments, Math.ceil(documents.length / maxParts));
  const parts = await Promise.all(
    Array.from(chunks(documents, size), (part) => insertPart(database, part, nextChange, ordered)),
  );
  return {
    leftOut: new Set(parts.flatMap(({ leftOut }, part) => [...leftOut].map((position) => part * size + position))),
    hasNextChange: parts.some(({ hasNextChange }) => hasNextChange),
  };
}

async function insertPart(
  database: Database,
  documents: readonly SegmentDocument[],
  nextChange: number,
  ordered: boolean,
): Promise<Inserted> {
  const { namespace } = database.segments;
  const inserts = documents.map((document): Operation => ({ name: "insertOne", namespace, document }));
  const { collisions, insertedCount, hasNextChange } = await bulkWrite(database, inserts, nextChange, {
    ordered,
    verboseResults: false,
  });
  const leftOut = leftOutBy(collisions, documents, ordered);
  // A post is confirmed on this answer, so every document must be accounted for.
  if (insertedCount + leftOut.length !== documents.length) {
    throw new Error(`MongoDB accounted for ${insertedCount + leftOut.length} of ${documents.length} segments`);
  }
  return { leftOut: new Set(leftOut), hasNextChange };
}

export interface Swap {
  readonly before: Versioned;
  readonly after: Versioned;
}

interface Update extends Swap {
  readonly update: UpdateFilter<SegmentDocument>;
}

/** MongoDB plans each operation by itself, which is two thirds of a small update's cost. */
type Alike = readonly [Update, ...Update[]];

/**
 * Compare-and-set on each segment's version; gives the swaps that matched. A swap that changes nothing is
 * still sent: its match proves that the state behind an answer is current and majority-committed. The only
 * unique index that an update can meet is the one on heads, and a second head is a swap that did not match.
 */
export async function swapSegments(
  database: Database,
  swaps: readonly Swap[],
  nextChange: number,
): Promise<Probed & { matchedIds: Set<string> }> {
  const updates = swaps.map(({ before, after }): Update => {
    const update = after === before ? { $set: { version: before.version } } : toUpdate(before.segment, after);
    return { before, after, update };
  });
  const groups = groupAlike(updates);
  const operations = groups.map((alike) => toOperation(database, alike));
  const written = await bulkWrite(database, operations, nextChange, { ordered: false, verboseResults: true });
  const matched: Update[] = [];
  const partlyMatched = new Map<Alike, number>();
  groups.forEach((alike, position) => {
    const count = written.matchedAt(position);
    if (count === alike.length) matched.push(...alike);
    else if (count > 0) partlyMatched.set(alike, count);
  });
  matched.push(...(await findStored(database, partlyMatched)));
  return { matchedIds: new Set(matched.map(idOf)), hasNextChange: written.hasNextChange };
}

/** Fewer go one by one, since the driver does not retry a write with an `updateMany` in it. */
const minAlike = 8;
/** MongoDB looks through the whole list of expected versions for each segment. */
const maxAlike = 1000;

/**
 * A shared operation tells how many matched but not which. So it is only for segments that are left with
 * nothing to claim, which no other server is likely to change before `findStored` has looked.
 */
function groupAlike(updates: readonly Update[]): Alike[] {
  const keyOf = (each: Update): unknown => {
    const { after, update } = each;
    const mayShare = updates.length >= minAlike && !after.segment.request && readyRuns(after.segment, 0).length === 0;
    return mayShare ? JSON.stringify(update) : each;
  };
  return [...groupBy(updates, keyOf).values()].flatMap((alike) => [
    ...chunks(alike, alike.length >= minAlike ? maxAlike : 1),
  ]);
}

function toOperation({ segments: { namespace } }: Database, alike: Alike): Operation {
  const [{ before, update }] = alike;
  const { segment, version } = before;
  const common = { namespace, update, hint: "_id_" };
  return alike.length > 1
    ? { name: "updateMany", filter: eachAtItsVersion(alike), ...common }
    : { name: "updateOne", filter: { _id: segment.id, mailbox: mailboxIdOf(segment.id), version }, ...common };
}

/** In pairs, because a segment may have moved on to the version that is expected of another. */
function eachAtItsVersion(alike: Alike): Filter<SegmentDocument> {
  const expected = alike.map((each) => idOf(each) + each.before.version);
  return { ...byIds(alike.map(idOf)), $expr: { $in: [{ $concat: ["$_id", "$version"] }, expected] } };
}

/**
 * Takes how many of each shared operation matched. One that has been changed again since passes for unmatched, and
 * its rule is applied again. That would not find a lease that it has taken, so then the outcome is unknown.
 */
async function findStored(database: Database, counts: ReadonlyMap<Alike, number>): Promise<Update[]> {
  if (counts.size === 0) return [];
  const states = await readStates(database, [...counts.keys()].flat().map(idOf), "committed");
  const versions = new Map(states.map(({ segment, version }) => [segment.id, version]));
  return [...counts].flatMap(([alike, count]) => {
    const stored = alike.filter((each) => versions.get(idOf(each)) === each.after.version);
    if (stored.length < count && alike.some(writesLease)) {
      throw new Refusal("UNAVAILABLE", "a lease may or may not have been stored; try again");
    }
    return stored;
  });
}

function writesLease({ before, after }: Swap): boolean {
  return after.segment.runs.some((run) => liveLease(run) && run.lease !== runAt(before.segment, run.from)?.lease);
}

function idOf({ before }: Swap): string {
  return before.segment.id;
}
