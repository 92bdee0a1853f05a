import type { State } from "../mailbox/run.ts";
import { type Database, queryLimit } from "./database.ts";
import { groupInMemory } from "./group-in-memory.ts";
import { byIds } from "./segment-reads.ts";

// A publication's copy is a segment of one message, so it has one run.
const state = "$runs.0.state";

export function countCopies(
  { segments }: Database,
  ids: readonly string[],
): Promise<{ state: State; count: number }[]> {
  return segments
    .aggregate<{ state: State; count: number }>(
      [
        { $match: byIds(ids) },
        { $group: { _id: state, count: { $sum: 1 } } },
        { $project: { state: "$_id", count: 1 } },
      ],
      { hint: "_id_", ...groupInMemory },
    )
    .toArray();
}

/** In order, those that are in one of these states, or in any if none is given. */
export function findCopies(
  { segments }: Database,
  ids: readonly string[],
  states: readonly State[],
): Promise<{ _id: string; state: State }[]> {
  return segments
    .find<{ _id: string; state: State }>(
      { ...byIds(ids), ...(states.length > 0 && { "runs.0.state": { $in: states } }) },
      { projection: { state }, sort: { _id: 1 }, batchSize: ids.length + 1, hint: "_id_", ...queryLimit },
    )
    .toArray();
}
