import type { Timestamp } from "mongodb";
import { groupBy } from "../base/group-by.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";
import {
  fromDocument,
  type SegmentDocument,
  type StateDocument,
  stateFields,
  type Versioned,
} from "./segment-document.ts";
import { byIds } from "./segment-reads.ts";

/** By group key: its head, or else the first of its open segments. */
export function findFirsts(database: Database, keys: readonly string[]): Promise<Map<string, Versioned[]>> {
  return findInGroups(database, keys, 1, 1);
}

/** By group key: its last open segments, in the order of their posts. */
export function findLasts(
  database: Database,
  keys: readonly string[],
  limit: number,
): Promise<Map<string, Versioned[]>> {
  return findInGroups(database, keys, -1, limit);
}

/** One query, which reads only `limit` index keys of each group, however long that is. */
async function findInGroups(
  { db, segments }: Database,
  keys: readonly string[],
  direction: 1 | -1,
  limit: number,
): Promise<Map<string, Versioned[]>> {
  if (keys.length === 0) return new Map();
  const pipeline = [
    { $match: { openIn: { $exists: true }, $expr: { $eq: ["$openIn", "$$key"] } } },
    { $sort: { headOf: -direction, sequence: direction } },
    { $limit: limit },
    { $project: { ...stateFields, sequence: 1 } },
  ];
  // Joined on the mailbox, so that a sharded cluster asks only its shard.
  const byMailbox = { localField: "mailbox", foreignField: "mailbox" };
  const groups = await db
    .aggregate<{ key: string; found: (StateDocument & { sequence: Timestamp })[] }>(
      [
        { $documents: keys.map((key) => ({ key, mailbox: mailboxIdOf(key) })) },
        {
          $lookup: { from: segments.collectionName, ...byMailbox, let: { key: "$key" }, pipeline, as: "found" },
        },
      ],
      { batchSize: keys.length + 1, ...queryLimit },
    )
    .toArray();
  return new Map(
    groups.map(({ key, found }) => [key, found.sort((a, b) => a.sequence.compare(b.sequence)).map(fromDocument)]),
  );
}

export type Flagged = Required<Pick<SegmentDocument, "_id" | "account" | "mailbox" | "group" | "flag">>;

export function findFlagged({ segments }: Database, limit: number): Promise<Flagged[]> {
  const projection = { account: 1, mailbox: 1, group: 1, flag: 1 };
  const options = { projection, hint: "flag", limit, batchSize: limit + 1, ...queryLimit };
  return segments.find<Flagged>({ flag: { $exists: true } }, options).toArray();
}

/** A flag that was raised again meanwhile has another value, and stays. */
export async function clearFlags({ segments }: Database, flagged: readonly Flagged[]): Promise<void> {
  if (flagged.length === 0) return;
  const clearings = [...groupBy(flagged, ({ flag }) => flag)].map(([flag, alike]) => ({
    updateMany: {
      filter: { ...byIds(alike.map(({ _id }) => _id)), flag },
      update: { $unset: { flag: true } } as const,
      hint: "_id_",
    },
  }));
  await segments.bulkWrite(clearings, { ordered: false, ...queryLimit });
}
