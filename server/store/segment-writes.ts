import { MongoClientBulkWriteError } from "mongodb";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";
import { duplicateKeyCode } from "./database-errors.ts";
import { insertUnlessKnown } from "./insert-unless-known.ts";
import { type SegmentDocument, toUpdate, type Versioned } from "./segment-document.ts";

/**
 * Returns the positions of the documents that a known key kept out. Throws if the outcome is unknown.
 * With a group among them the first collision keeps out all behind it, so that none overtakes another.
 */
export function insertSegments({ segments }: Database, documents: SegmentDocument[]): Promise<Set<number>> {
  return insertUnlessKnown(segments, documents, { ordered: documents.some(({ group }) => group) });
}

export interface Swap {
  readonly before: Versioned;
  readonly after: Versioned;
}

/**
 * Compare-and-set on each segment's version; says which swaps matched. A swap that changes nothing is
 * still sent: its match proves that the state behind an answer is current and majority-committed.
 */
export async function swapSegments({ client, segments }: Database, swaps: readonly Swap[]): Promise<boolean[]> {
  if (swaps.length === 0) return [];
  const written = client.bulkWrite<Record<string, SegmentDocument>>(
    swaps.map(({ before, after }) => ({
      name: "updateOne",
      namespace: segments.namespace,
      filter: { _id: before.segment.id, mailbox: mailboxIdOf(before.segment.id), version: before.version },
      update: after === before ? { $set: { version: before.version } } : toUpdate(before.segment, after),
      hint: "_id_",
    })),
    { ordered: false, verboseResults: true, ...queryLimit },
  );
  const result = await written.catch((error: unknown) => {
    if (isSecondHead(error)) return error.partialResult;
    throw error;
  });
  return swaps.map((_, position) => result?.updateResults?.get(position)?.matchedCount === 1);
}

/** The only unique index that an update can meet is the one on heads. */
function isSecondHead(error: unknown): error is MongoClientBulkWriteError {
  return (
    error instanceof MongoClientBulkWriteError &&
    !error.cause &&
    error.writeConcernErrors.length === 0 &&
    error.writeErrors.size > 0 &&
    [...error.writeErrors.values()].every(({ code }) => code === duplicateKeyCode)
  );
}
