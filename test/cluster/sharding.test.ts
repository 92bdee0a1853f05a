import { rm } from "node:fs/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { collect, openBox, range } from "../support/box.ts";
import { runCli, scratchFolder } from "../support/cli.ts";
import { newDatabaseUri } from "../support/databases.ts";
import { startShardedCluster } from "../support/sharded-cluster.ts";
import { SteppedClock } from "../support/stepped-clock.ts";

let folder;
let cluster;
beforeAll(async () => {
  folder = await scratchFolder();
  // With no idle writes, a change stream through mongos would never report a lone post.
  cluster = await startShardedCluster(folder, ["writePeriodicNoops=false"]);
});
afterAll(() => cluster.stop().then(() => rm(folder, { recursive: true })));

async function open(clock) {
  const box = await openBox({ clock, mongodbUri: newDatabaseUri(cluster.uri) });
  onTestFinished(box.close);
  return box;
}

test("the command shards the collections, can be repeated, and names a database that is no cluster", async () => {
  const shard = (uri) => runCli(["shard"], { MESSAGEBOX_MONGODB_URI: uri }).exited;
  const uri = newDatabaseUri(cluster.uri);
  for (const _ of range(2))
    expect(await shard(uri)).toMatchObject({ code: 0, stdout: expect.stringContaining(".segments") });
  expect(await shard(newDatabaseUri())).toMatchObject({ code: 1, stderr: expect.stringContaining("mongos") });
});

test.for([{}, { ordering: "ORDERING_BY_GROUP" }, { coalescing: "COALESCING_KEEP_LATEST" }])(
  "a post, its repeat, a poll and an ack reach one shard, with settings %j",
  async (settings) => {
    const box = await open(new SteppedClock());
    await box.addTopic("picks", "ANY", settings);
    const exchange = async (key) => {
      for (const _ of range(2)) await box.backend.post("picks", "", { key, record: "r" });
      await (await box.backend.poll("picks"))[0].ack();
    };
    await exchange("first");
    await box.statsOf("picks");

    const { databaseName } = box.database.db;
    const databases = cluster.shards.map(({ client }) => client.db(databaseName));
    const accesses = () =>
      Promise.all(
        databases.map(async (db) => {
          const indexes = await db
            .collection("segments")
            .aggregate([{ $indexStats: {} }])
            .toArray();
          return indexes.reduce((sum, { accesses }) => sum + Number(accesses.ops), 0);
        }),
      );
    const before = await accesses();
    await exchange("second");
    expect((await accesses()).map((count, shard) => count > before[shard]).sort()).toEqual([false, true]);
  },
);

test("a reader and a requester on another server wake within a second of the clock", async () => {
  const clock = new SteppedClock();
  const box = await open(clock);
  const other = await box.addServer();
  await box.addTopic("stock", "REQUEST");
  const polled = box.client(box.backend.key, { server: other }).poll("stock", { wait: "1m" });
  await box.readers(1, other);
  const asked = box.device.request("stock", "sku");
  await expect.poll(() => box.database.segments.countDocuments()).toBe(1);

  clock.advance("500ms");
  await (await polled)[0].respond("42");
  const answered = expect.poll(() => box.server.gateway.openCalls).toBe(0);
  clock.advance("500ms");
  await answered;
  expect((await asked).text()).toBe("42");
});

test("moving every chunk to the other shard and back, under load, loses nothing and keeps the order", async () => {
  const box = await open();
  const names = ["plain", "ordered"];
  await box.addTopic("plain", "ANY");
  await box.addTopic("ordered", "ANY", { ordering: "ORDERING_BY_GROUP" });
  const clients = [box.backend, box.client(box.backend.key, { server: await box.addServer() })];
  const [posted, handled] = range(2).map(() => ({ plain: [], ordered: [] }));
  for (const client of clients) client.subscribe(names, ({ topic, id }) => handled[topic].push(id));
  let isMoving = true;
  const load = names.map(async (topic) => {
    for (let round = 0; isMoving; round++) {
      posted[topic].push(
        ...(await Promise.all(range(5).map(() => clients[round % 2].post(topic, "")))).map(({ id }) => id),
      );
    }
  });

  const { client, segments } = box.database;
  const config = client.db("config");
  const { uuid } = await config.collection("collections").findOne({ _id: segments.namespace });
  for (const _ of range(2)) {
    for (const { min, max, shard } of await config.collection("chunks").find({ uuid }).toArray()) {
      const before = posted.ordered.length;
      await expect.poll(() => posted.ordered.length).toBeGreaterThan(before + 50);
      const to = shard === "shard0" ? "shard1" : "shard0";
      await cluster.admin.command({ moveRange: segments.namespace, min, max, toShard: to, waitForDelete: true });
    }
  }
  isMoving = false;
  await Promise.all(load);

  await expect.poll(() => new Set(handled.plain)).toEqual(new Set(posted.plain));
  await expect.poll(() => [...new Set(handled.ordered)]).toEqual(posted.ordered);
  expect(await collect(box.admin.listMessages({ topics: names }))).toHaveLength(
    posted.plain.length + posted.ordered.length,
  );
});
