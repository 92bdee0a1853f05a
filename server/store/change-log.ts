import { randomId } from "../base/random-id.ts";
import type { Change, ChangeDocument, FollowUpDocument, Subject } from "./change-documents.ts";
import { type Database, queryLimit } from "./database.ts";
import { isDuplicate } from "./database-errors.ts";

const keptEntries = 100_000;

export async function lastChangeNumber({ changes }: Database): Promise<number> {
  const last = await changes.findOne({}, { sort: { _id: -1 }, projection: { _id: 1 }, ...queryLimit });
  return last?._id ?? 0;
}

/**
 * An entry is inserted only once the one before it is committed, so the log has one order for
 * everyone. A transaction would do the same, but would block all others for a minute if its server died.
 */
export async function appendChanges(database: Database, changes: readonly Change[]): Promise<void> {
  for (;;) {
    const _id = (await lastChangeNumber(database)) + 1;
    try {
      await database.changes.insertOne({ _id, changes }, queryLimit);
    } catch (error) {
      if (isDuplicate(error, "_id")) continue;
      throw error;
    }
    if (_id % 1000 === 0) await database.changes.deleteMany({ _id: { $lte: _id - keptEntries } }, queryLimit);
    return;
  }
}

export function readChangesAfter({ changes }: Database, number: number): Promise<ChangeDocument[]> {
  return changes.find({ _id: { $gt: number } }, { sort: { _id: 1 }, ...queryLimit }).toArray();
}

export async function insertFollowUp({ followUps }: Database, subject: Subject, dueAt: number): Promise<void> {
  await followUps.insertOne({ _id: randomId(), subject, dueAt }, queryLimit);
}

export function findDueFollowUps({ followUps }: Database, now: number): Promise<FollowUpDocument[]> {
  return followUps.find({ dueAt: { $lte: now } }, { limit: 100, ...queryLimit }).toArray();
}
