import type { Database } from "./database.ts";

export async function isSharded({ db }: Database): Promise<boolean> {
  return (await db.command({ hello: 1 })).msg === "isdbgrid";
}

/**
 * Spreads what grows with traffic by mailbox, and returns those collections' names. Safe to repeat, and
 * while servers run.
 */
export async function shardCollections(database: Database): Promise<string[]> {
  if (!(await isSharded(database))) throw new Error("MESSAGEBOX_MONGODB_URI must name a sharded cluster's mongos.");
  const key = { mailbox: "hashed" } as const;
  const collections = [database.segments, database.traffic];
  for (const collection of collections) {
    await collection.createIndex(key, { name: "shard" });
    await database.client.db("admin").command({ shardCollection: collection.namespace, key });
  }
  return collections.map(({ namespace }) => namespace);
}
