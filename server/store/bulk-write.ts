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
  readonly insertedCount: number;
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
    if (!(error instanceof MongoClientBulkWriteError)) throw error;
    const failure = failureIn(error);
    // Its own message names no cause.
    if (failure) throw Object.assign(error, { message: failure.message });
    result = error.partialResult;
    collisions = [...error.writeErrors.keys()].map((position) => position - 1);
  }
  const matchedAt = (position: number): number => result?.updateResults?.get(position + 1)?.matchedCount ?? 0;
  return {
    hasNextChange: (options.verboseResults ? matchedAt(-1) : result?.matchedCount) !== 0,
    collisions,
    insertedCount: result?.insertedCount ?? 0,
    matchedAt,
  };
}

/** Anything but a collision. */
function failureIn({
  cause,
  writeConcernErrors,
  writeErrors,
}: MongoClientBulkWriteError): { message?: string } | undefined {
  return cause ?? writeConcernErrors[0] ?? [...writeErrors.values()].find(({ code }) => code !== duplicateKeyCode);
}
