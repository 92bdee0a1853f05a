import type { Filter } from "mongodb";
import { groupBy } from "../base/group-by.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import type { Content } from "../mailbox/message.ts";
import { type Database, queryLimit } from "./database.ts";
import {
  fromDocument,
  type SegmentDocument,
  type StateDocument,
  type StoredEnvelope,
  type StoredKey,
  stateFields,
  type Versioned,
} from "./segment-document.ts";

/** The newest state, which may yet be rolled back. Safe only as the starting point of a swap. */
const uncommitted = { readConcern: { level: "local" }, ...queryLimit } as const;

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

/** Segments that time has changed since they were written. */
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
    { projection: { ...stateFields, account: 1 }, hint: "due", limit, ...uncommitted },
  );
  return (await found.toArray()).map((document) => ({ ...fromDocument(document), account: document.account }));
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

/** The messages of a segment from index `from` until before `to`. */
export interface Slice {
  readonly segmentId: string;
  readonly from: number;
  readonly to: number;
}

/** The shortest slices that include these messages. */
export function slicesCovering(messages: readonly { segment: { id: string }; index: number }[]): Slice[] {
  return [...groupBy(messages, ({ segment }) => segment.id)].map(([segmentId, group]) => {
    const indexes = group.map(({ index }) => index);
    return { segmentId, from: Math.min(...indexes), to: Math.max(...indexes) + 1 };
  });
}

export interface SliceContents {
  readonly envelopes: readonly StoredEnvelope[];
  /** Undefined once the message's content has been dropped. */
  contentAt(index: number): Content | undefined;
}

/** Reads many slices in one query, and no more of each document than its slice. */
export async function readContents(
  { segments }: Database,
  slices: readonly Slice[],
  withBodies: boolean,
): Promise<Map<string, SliceContents>> {
  if (slices.length === 0) return new Map();
  const ids = slices.map(({ segmentId }) => segmentId);
  const pick = (values: number[]) => ({ $arrayElemAt: [values, { $indexOfArray: [ids, "$_id"] }] });
  const from = pick(slices.map((slice) => slice.from));
  const count = pick(slices.map((slice) => slice.to - slice.from));
  const projection = {
    envelopes: 1,
    from,
    headers: { $slice: ["$headers", from, count] },
    bodies: withBodies ? { $slice: ["$bodies", from, count] } : { $literal: [] },
  };
  type Found = Pick<SegmentDocument, "_id" | "envelopes" | "headers" | "bodies"> & { from: number };
  const found = await segments
    .find<Found>(byIds(ids), { projection, hint: "_id_", batchSize: ids.length + 1, ...uncommitted })
    .toArray();
  return new Map(
    found.map(({ _id, envelopes, from, headers, bodies }) => {
      const contentAt = (index: number): Content | undefined => {
        const kept = headers[index - from];
        return kept ? { headers: kept, body: bodies[index - from] ?? null } : undefined;
      };
      return [_id, { envelopes, contentAt }];
    }),
  );
}
