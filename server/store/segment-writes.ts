import { MongoBulkWriteError } from "mongodb";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";
import { duplicateKeyCode } from "./database-errors.ts";
import { type SegmentDocument, toUpdate, type Versioned } from "./segment-document.ts";

/** Returns the positions of the documents that a known key kept out. Throws if the outcome is unknown. */
export async function insertSegments({ segments }: Database, documents: SegmentDocument[]): Promise<Set<number>> {
  try {
    await segments.insertMany(documents, { ordered: false, ...queryLimit });
    return new Set();
  } catch (error) {
    if (!(error instanceof MongoBulkWriteError)) throw error;
    // A lost connection arrives as this error too, so every document must be accounted for.
    const collisions = error.result.getWriteErrors().filter(({ code }) => code === duplicateKeyCode);
    const isCertain =
      error.code === duplicateKeyCode &&
      !error.result.getWriteConcernError() &&
      error.result.insertedCount + collisions.length === documents.length;
    if (!isCertain) throw error;
    return new Set(collisions.map(({ index }) => index));
  }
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
  const { updateResults } = await client.bulkWrite<Record<string, SegmentDocument>>(
    swaps.map(({ before, after }) => ({
      name: "updateOne",
      namespace: segments.namespace,
      filter: { _id: before.segment.id, mailbox: mailboxIdOf(before.segment.id), version: before.version },
      update: after === before ? { $set: { version: before.version } } : toUpdate(before.segment, after),
      hint: "_id_",
    })),
    { ordered: false, verboseResults: true, ...queryLimit },
  );
  return swaps.map((_, position) => updateResults?.get(position)?.matchedCount === 1);
}
