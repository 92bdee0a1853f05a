import { type Database, queryLimit } from "./database.ts";
import type { SubscriptionsRecord } from "./directory-records.ts";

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

export async function findIdsInSite(
  { identities }: Database,
  account: string,
  site: string,
  limit: number,
): Promise<string[]> {
  const options = { projection: { _id: 1 }, hint: "site", limit, batchSize: limit + 1, ...queryLimit };
  return (await identities.find({ account, site }, options).toArray()).map(({ _id }) => _id);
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
