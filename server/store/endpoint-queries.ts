import { type Database, queryLimit } from "./database.ts";
import type { CodeRecord, SubscriptionsRecord } from "./directory-records.ts";

export async function replaceSubscriptions({ subscriptions }: Database, record: SubscriptionsRecord): Promise<void> {
  await subscriptions.replaceOne({ _id: record._id }, record, { upsert: true, ...queryLimit });
}

/** The ids of the endpoints whose subscription lists match. */
export async function findSubscribers(
  { subscriptions }: Database,
  account: string,
  type: string,
  tags: readonly string[],
): Promise<string[]> {
  const matching = { type, $or: [{ tags: { $size: 0 } }, { tags: { $in: tags } }] };
  const options = { projection: { _id: 1 }, batchSize: 100_000, ...queryLimit };
  return (await subscriptions.find({ account, list: { $elemMatch: matching } }, options).toArray()).map(
    ({ _id }) => _id,
  );
}

/** Counts one use, and says whether the code had one left. A use counted after `since` is not counted again. */
export async function countUse(
  { codes }: Database,
  { _id, maxUses }: CodeRecord,
  use: CodeRecord["recent"][number],
  since: number,
): Promise<boolean> {
  const counted = { $elemMatch: { token: use.token, at: { $gt: since } } };
  const { matchedCount } = await codes.updateOne(
    { _id, uses: { $lt: maxUses }, recent: { $not: counted } },
    { $inc: { uses: 1 }, $push: { recent: { $each: [use], $slice: -100 } } },
    queryLimit,
  );
  return matchedCount > 0 || (await codes.countDocuments({ _id, recent: counted }, queryLimit)) > 0;
}

export async function finishUse({ codes }: Database, { _id }: CodeRecord, token: string): Promise<void> {
  await codes.updateOne({ _id }, { $pull: { recent: { token } } }, queryLimit);
}

export interface Sighting {
  readonly ids: readonly string[];
  readonly at: number;
  readonly appVersion: string | undefined;
}

export async function saveSightings({ identities }: Database, sightings: readonly Sighting[]): Promise<void> {
  const updates = sightings.map(({ ids, at, appVersion }) => ({
    updateMany: {
      filter: { _id: { $in: ids } },
      update: { $max: { lastSeenAt: at }, ...(appVersion && { $set: { appVersion } }) },
    },
  }));
  await identities.bulkWrite(updates, { ordered: false, ...queryLimit });
}
