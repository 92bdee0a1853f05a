import type { Filter } from "mongodb";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";
import {
  fromDocument,
  type SegmentDocument,
  type StateDocument,
  type StoredKey,
  stateFields,
  type Versioned,
} from "./segment-document.ts";

/** The newest state, which may yet be rolled back. Safe only as the starting point of a swap. */
export const uncommitted = { readConcern: { level: "local" }, ...queryLimit } as const;

/** Names the mailboxes too, so that a sharded cluster asks only the shards that hold them. */
export function byIds(ids: readonly string[]): Filter<SegmentDocument> {
  return { _id: { $in: ids }, mailbox: { $in: [...new Set(ids.map(mailboxIdOf))] } };
}

export async function readStates(
  { segments }: Database,
  ids: readonly string[],
  level: "committed" | "uncommitted",
): Promise<Versioned[]> {
  const options = { projection: stateFields, hint: "_id_", ...(level === "committed" ? queryLimit : uncommitted) };
  return (await segments.find<StateDocument>(byIds(ids), options).toArray()).map(fromDocument);
}

export async function findStoredIds({ segments }: Database, ids: readonly string[]): Promise<string[]> {
  return ids.length > 0 ? segments.distinct("_id", byIds(ids), { hint: "_id_", ...queryLimit }) : [];
}

/** The segments from which a reader can take something now, those with the oldest ready message first. */
export async function findClaimable(
  { segments }: Database,
  mailbox: string,
  now: number,
  limit: number,
): Promise<Versioned[]> {
  const found = segments.find<StateDocument>(
    { mailbox, claimOrder: { $lte: now } },
    {
      projection: stateFields,
      sort: { claimOrder: 1, _id: 1 },
      hint: "claim",
      limit,
      batchSize: limit + 1,
      ...uncommitted,
    },
  );
  return (await found.toArray()).map(fromDocument);
}

/** Which of these mailboxes have something to claim, in one query. */
export function findClaimableMailboxes({ segments }: Database, ids: readonly string[], now: number): Promise<string[]> {
  return segments.distinct(
    "mailbox",
    { mailbox: { $in: ids }, claimOrder: { $lte: now } },
    { hint: "claim", ...uncommitted },
  );
}

export interface DueSegment extends Versioned {
  readonly account: string;
}

export interface DueScope {
  readonly account: string;
  readonly mailboxIds?: readonly string[];
}

/**
 * Segments that time has changed since they were written. It reads what is committed, as the counts and
 * searches that follow a sweep do, so that a sweep still under way elsewhere is not taken for done.
 */
export async function findDue(
  { segments }: Database,
  now: number,
  limit: number,
  scope?: DueScope,
): Promise<DueSegment[]> {
  const found = segments.find<StateDocument & { account: string }>(
    {
      dueAt: { $lte: now },
      ...(scope && { account: scope.account }),
      ...(scope?.mailboxIds && { mailbox: { $in: scope.mailboxIds } }),
    },
    { projection: { ...stateFields, account: 1 }, hint: "due", limit, ...queryLimit },
  );
  return (await found.toArray()).map(toDueSegment);
}

/** Segments with a message that has waited long enough to raise a notice, the longest waiting first. */
export async function findOverdue({ segments }: Database, now: number, limit: number): Promise<DueSegment[]> {
  const options = {
    projection: { ...stateFields, account: 1 },
    sort: { warnAt: 1 },
    hint: "warn",
    limit,
    ...queryLimit,
  } as const;
  const found = await segments.find<StateDocument & { account: string }>({ warnAt: { $lte: now } }, options).toArray();
  return found.map(toDueSegment);
}

function toDueSegment(document: StateDocument & { account: string }): DueSegment {
  return { ...fromDocument(document), account: document.account };
}

export interface FoundKey extends StoredKey {
  readonly segmentId: string;
}

/** All keys of the committed segments that hold any of these. */
export async function findKeys(
  { segments }: Database,
  mailbox: string,
  hashes: readonly string[],
): Promise<FoundKey[]> {
  const found = segments.find<Pick<SegmentDocument, "_id" | "keys">>(
    { mailbox, "keys.hash": { $in: hashes } },
    { projection: { keys: 1 }, hint: "key", ...queryLimit },
  );
  return (await found.toArray()).flatMap(({ _id, keys = [] }) => keys.map((key) => ({ ...key, segmentId: _id })));
}
