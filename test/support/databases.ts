import { randomUUID } from "node:crypto";
import { MongoClient } from "mongodb";
import { inject } from "vitest";

export function newDatabaseUri(uri = inject("mongodbUri")) {
  return uri.replace(/^(mongodb[^/]*\/\/[^/?]+)\/?[^?]*/, `$1/test-${randomUUID()}`);
}

export async function dropDatabase(uri) {
  const client = new MongoClient(uri);
  await client.db().dropDatabase();
  await client.close();
}

/** Beyond this, dropping a database is quicker than emptying it. */
const maxEmptiedDocuments = 1000;

/** One database for test after test, since making its indexes takes longer than most tests do. */
export function reusedDatabase() {
  const uri = newDatabaseUri();
  const client = new MongoClient(uri, { writeConcern: { w: "majority" } });
  const db = client.db();
  return {
    async emptied() {
      if ((await db.stats()).objects > maxEmptiedDocuments) await db.dropDatabase();
      // A command that was profiled can end late, and leave "system.profile" behind.
      const ours = await db.listCollections({ name: { $not: /^system\./ } }, { nameOnly: true }).toArray();
      for (const { name } of ours) await db.collection(name).deleteMany();
      return uri;
    },
    drop: () => db.dropDatabase().finally(() => client.close()),
  };
}
