import { type Database, queryLimit } from "./database.ts";
import { isDuplicate } from "./database-errors.ts";
import { type Patch, toUpdate } from "./directory-queries.ts";
import type { PublicationDocument } from "./publication-document.ts";
import { term } from "./terms.ts";

/** Returns false if its key is known. */
export async function insertPublication(
  { publications }: Database,
  publication: PublicationDocument,
): Promise<boolean> {
  try {
    await publications.insertOne(publication, queryLimit);
    return true;
  } catch (error) {
    if (isDuplicate(error, "keyHash")) return false;
    throw error;
  }
}

/** Without its content, which can be large. */
export function findPublication(
  { publications }: Database,
  account: string,
  by: { _id: string } | { keyHash: string },
): Promise<PublicationDocument | null> {
  return publications.findOne({ account, ...by }, { projection: { content: 0 }, ...queryLimit });
}

export async function patchPublication({ publications }: Database, _id: string, patch: Patch): Promise<void> {
  await publications.updateOne({ _id }, toUpdate(patch), queryLimit);
}

export type DuePublication = Pick<PublicationDocument, "_id" | "account" | "isComplete" | "historyMs">;

export function findDuePublications({ publications }: Database, now: number, limit: number): Promise<DuePublication[]> {
  const projection = { account: 1, isComplete: 1, historyMs: 1 };
  return publications.find({ dueAt: { $lte: now } }, { projection, limit, ...queryLimit }).toArray();
}

/** Whether any copy has not ended, or still has its content for redrive. */
export async function hasLiveCopy({ segments }: Database, { _id, account }: DuePublication): Promise<boolean> {
  const options = { projection: { _id: 1 }, hint: "stateTerms", ...queryLimit };
  return (await segments.findOne({ account, stateTerms: term.copy(_id) }, options)) !== null;
}
