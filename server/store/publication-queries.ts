import { type Database, queryLimit } from "./database.ts";
import { type Patch, toUpdate } from "./directory-queries.ts";
import { insertUnlessKnown } from "./insert-unless-known.ts";
import type { PublicationDocument } from "./publication-document.ts";
import { term } from "./terms.ts";

/** Stores them in order, up to the first whose key is known. Returns how many it stored. */
export async function insertPublications(
  { publications }: Database,
  documents: readonly PublicationDocument[],
): Promise<number> {
  return documents.length - (await insertUnlessKnown(publications, documents, { ordered: true })).size;
}

export interface KnownPublication
  extends Pick<PublicationDocument, "_id" | "keyHash" | "fingerprint" | "isComplete" | "unreached"> {
  readonly recipients: number;
}

export async function findByKeys(
  { publications }: Database,
  account: string,
  keyHashes: readonly string[],
): Promise<Map<string, KnownPublication>> {
  const projection = {
    keyHash: 1,
    fingerprint: 1,
    isComplete: 1,
    unreached: 1,
    recipients: { $size: "$recipientIds" },
  };
  const options = { projection, batchSize: keyHashes.length + 1, ...queryLimit };
  const found = await publications.find<KnownPublication>({ account, keyHash: { $in: keyHashes } }, options).toArray();
  return new Map(found.map((publication) => [publication.keyHash, publication]));
}

/** Drops the content of those whose copies each have their own. */
export async function markComplete({ publications }: Database, ids: readonly string[]): Promise<void> {
  const $set = { isComplete: true, content: { $cond: ["$isShared", "$content", "$$REMOVE"] } };
  await publications.updateMany({ _id: { $in: ids } }, [{ $set }], queryLimit);
}

/** Without its content, which can be large. */
export function findPublication(
  { publications }: Database,
  account: string,
  _id: string,
): Promise<PublicationDocument | null> {
  return publications.findOne({ account, _id }, { projection: { content: 0 }, ...queryLimit });
}

export async function patchPublication({ publications }: Database, _id: string, patch: Patch): Promise<void> {
  await publications.updateOne({ _id }, toUpdate(patch), queryLimit);
}

export type DuePublication = Pick<PublicationDocument, "_id" | "account" | "isComplete" | "historyMs">;

export function findDuePublications({ publications }: Database, now: number, limit: number): Promise<DuePublication[]> {
  const projection = { account: 1, isComplete: 1, historyMs: 1 };
  return publications
    .find({ dueAt: { $lte: now } }, { projection, sort: { dueAt: 1 }, limit, ...queryLimit })
    .toArray();
}

/** Whether any copy has not ended, or still has its content for redrive. */
export async function hasLiveCopy({ segments }: Database, { _id, account }: DuePublication): Promise<boolean> {
  const options = { projection: { _id: 1 }, hint: "stateTerms", ...queryLimit };
  return (await segments.findOne({ account, stateTerms: term.copy(_id) }, options)) !== null;
}
