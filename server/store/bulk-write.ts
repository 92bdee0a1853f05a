import { type ClientBulkWriteModel, type ClientBulkWriteResult, MongoClientBulkWriteError } from "mongodb";
import type { ChangeDocument } from "./change-documents.ts";
import { type Database, queryLimit } from "./database.ts";
import { duplicateKeyCode } from "./database-errors.ts";
import type { SegmentDocument } from "./segment-document.ts";

export type Operation = ClientBulkWriteModel<Record<string, SegmentDocument>>;

/** What a write saw of the directory's change log. */
export interface Probed {
  readonly hasNextChange: boolean;
}

export interface Written extends Probed {
  /** The positions of the operations that a unique index refused. */
  readonly collisions: readonly number[];
  /** Only with `verboseResults`. */
  matchedAt(position: number): number;
}

/**
 * One command, which also looks whether the change log has the entry `nextChange`: a second command
 * would cost as much as a small write. Throws if the outcome is unknown.
 */
export async function bulkWrite(
  { client, changes }: Database,
  operations: readonly Operation[],
  nextChange: number,
  options: { ordered: boolean; verboseResults: boolean },
): Promise<Written> {
  const _id = nextChange;
  const probe: ClientBulkWriteModel<Record<string, ChangeDocument>> = {
    name: "updateOne",
    namespace: changes.namespace,
    filter: { _id },
    update: { $set: { _id } },
  };
  let result: ClientBulkWriteResult | undefined;
  let collisions: number[] = [];
  try {
    result = await client.bulkWrite([probe, ...operations] as ClientBulkWriteModel[], { ...options, ...queryLimit });
  } catch (error) {
    if (!hasOnlyCollisions(error)) throw error;
    result = error.partialResult;
    collisions = [...error.writeErrors.keys()].map((position) => position - 1);
  }
  const matchedAt = (position: number): number => result?.updateResults?.get(position + 1)?.matchedCount ?? 0;
  return {
    hasNextChange: (options.verboseResults ? matchedAt(-1) : result?.matchedCount) !== 0,
    collisions,
    matchedAt,
  };
}

/** A lost connection arrives as this error too, with a cause. */
function hasOnlyCollisions(error: unknown): error is MongoClientBulkWriteError {
  return (
    error instanceof MongoClientBulkWriteError &&
    !error.cause &&
    error.writeConcernErrors.length === 0 &&
    error.writeErrors.size > 0 &&
    [...error.writeErrors.values()].every(({ code }) => code === duplicateKeyCode)
  );
}
