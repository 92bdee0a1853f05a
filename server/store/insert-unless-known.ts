import { type Collection, type Document, MongoBulkWriteError, type OptionalUnlessRequiredId } from "mongodb";
import { queryLimit } from "./database.ts";
import { duplicateKeyCode } from "./database-errors.ts";

/** The positions that a unique index refused and, if the write is `ordered`, all behind the first. */
export function leftOutBy(
  collisions: readonly number[],
  documents: readonly unknown[],
  ordered: boolean,
): readonly number[] {
  return ordered ? [...documents.keys()].slice(collisions[0] ?? Infinity) : collisions;
}

/** Returns the positions of the documents that were left out. Throws if the outcome is unknown. */
export async function insertUnlessKnown<Row extends Document>(
  collection: Collection<Row>,
  documents: readonly OptionalUnlessRequiredId<Row>[],
  { ordered }: { ordered: boolean },
): Promise<Set<number>> {
  try {
    if (documents.length > 0) await collection.insertMany(documents, { ordered, ...queryLimit });
    return new Set();
  } catch (error) {
    if (!(error instanceof MongoBulkWriteError)) throw error;
    const collisions = error.result
      .getWriteErrors()
      .flatMap(({ code, index }) => (code === duplicateKeyCode ? index : []));
    const leftOut = leftOutBy(collisions, documents, ordered);
    // A lost connection arrives as this error too, so every document must be accounted for.
    const isCertain =
      error.code === duplicateKeyCode &&
      !error.result.getWriteConcernError() &&
      error.result.insertedCount + leftOut.length === documents.length;
    if (!isCertain) throw error;
    return new Set(leftOut);
  }
}
