import { randomBytes } from "node:crypto";
import { rm } from "node:fs/promises";
import { connect as connectHttp2 } from "node:http2";
import { expect, onTestFinished } from "vitest";
import { feed } from "../sdk/node.ts";
import { startLocalMongodb } from "../server/cli/local-mongodb/start.ts";
import { sweep } from "../server/delivery/sweep.ts";
import { inParallel } from "./bench/measure.ts";
import { openBox, range, test } from "./support/box.ts";
import { anyPorts, runCli, scratchFolder } from "./support/cli.ts";
import { newDatabaseUri } from "./support/databases.ts";
import { addFleet, subscribeToFeed } from "./support/fleet.ts";
import { SteppedClock } from "./support/stepped-clock.ts";
import { openStream } from "./support/stream.ts";

const fleet = 10_000;

/** How many feeds have each number of messages. */
function feedsByCopies({ database }) {
  const perFeed = { $group: { _id: "$mailbox", copies: { $sum: { $size: "$sizes" } } } };
  return database.segments.aggregate([perFeed, { $sortByCount: "$copies" }]).toArray();
}

test.for(["retried", "left alone"])(
  "a publication to 10,000 feeds, its server killed midway and then %s, ends with one copy in each",
  async (sequel, { box, clock }) => {
    await addFleet(box.database, fleet);
    const doomed = runCli(["serve", ...anyPorts], { MESSAGEBOX_MONGODB_URI: box.mongodbUri });
    onTestFinished(() => doomed.stop().then(() => {}));
    const publish = (server) =>
      box.client(box.backend.key, { server, retryFor: 0 }).post({ sites: "oslo" }, "recall", { key: "k" });

    const cutOff = publish(await doomed.serving()).catch(({ reason }) => reason);
    await expect.poll(() => box.database.segments.countDocuments()).toBeGreaterThan(0);
    await doomed.stop("SIGKILL");
    expect(await cutOff).toBe("UNAVAILABLE");
    expect(await box.database.segments.countDocuments()).toBeLessThan(fleet);

    if (sequel === "retried") {
      expect(await publish(box.server)).toMatchObject({ duplicate: true, recipients: fleet });
    } else {
      clock.advance("10m");
      await expect.poll(() => box.database.publications.findOne()).toMatchObject({ isComplete: true });
    }
    expect(await feedsByCopies(box)).toEqual([{ _id: 1, count: fleet }]);
  },
);

test("a 1 MiB publication to 10,000 feeds adds megabytes to the database, not gigabytes", async ({ box }) => {
  const keys = await addFleet(box.database, fleet);
  const dataSize = async () => (await box.database.db.stats()).dataSize;
  const [before, body] = [await dataSize(), randomBytes(1 << 20)];

  const { id } = await box.backend.post({ sites: "oslo" }, body);
  expect((await dataSize()) - before).toBeLessThan(15 << 20);
  const [copy] = await box.client(keys.at(-1)).poll(feed);
  expect(body.equals(copy.bytes())).toBe(true);
  await copy.ack();
  expect(await box.backend.mailbox.rollCall({ id })).toMatchObject({ acked: 1, waiting: fleet - 1 });
});

test("large replies take turns, so readers that do not read hold back memory and not the others", async ({
  box,
  clock,
}) => {
  const keys = await addFleet(box.database, 100);
  const session = connectHttp2(box.server.grpcUrl);
  const streams = await Promise.all(keys.map((key) => subscribeToFeed(session, key)));
  for (const stream of streams) stream.pause();
  const sent = () => box.server.engine.watch.size;

  await box.backend.post({ sites: "oslo" }, randomBytes(1 << 20));
  await expect.poll(sent).toBe(64);
  await box.backend.send("scanner", "small");
  expect(await box.device.poll(feed)).toHaveLength(1);
  expect(sent()).toBe(64);

  clock.advance("10s");
  await expect.poll(sent).toBe(100);
  session.destroy();
});

test("a large reply that waits for longer than its lease is sent once, under a whole lease", async ({ box, clock }) => {
  const session = connectHttp2(box.server.grpcUrl);
  for (const key of await addFleet(box.database, 64)) (await subscribeToFeed(session, key)).pause();
  await box.backend.post({ sites: "oslo" }, randomBytes(1 << 20));
  await expect.poll(() => box.server.engine.watch.size).toBe(64);

  const stream = await openStream(box.generatedClient(box.device.key), { feed: true, lease: { seconds: 3n } });
  const { id } = await box.backend.send("scanner", randomBytes(1 << 20));
  await box.backend.send("scanner", "behind");
  for (const _ of range(2)) {
    clock.advance("4s");
    await sweep(box.server.engine);
  }
  clock.advance("2s");

  const [large, behind] = await stream.take(2);
  expect(large).toMatchObject({ message: { id }, attempt: 1, lease: { seconds: 3n } });
  expect(behind).toMatchObject({ message: { body: { value: "behind" } }, attempt: 1 });
  expect(await box.device.call("Ack", { receipts: [large.receipt] })).toEqual({ results: [{}] });
  session.destroy();
});

test("from 100 to 10,000 idle subscribed devices, collections, change streams, connections and queries stay constant", async () => {
  // Its own mongod, whose counters no other test moves.
  const folder = await scratchFolder();
  const mongodb = await startLocalMongodb(folder);
  const clock = new SteppedClock();
  const box = await openBox({ clock, mongodbUri: newDatabaseUri(mongodb.uri) });
  const sessions = range(20).map(() => connectHttp2(box.server.grpcUrl));
  onTestFinished(async () => {
    for (const session of sessions) session.destroy();
    await box.close().then(mongodb.stop);
    await rm(folder, { recursive: true });
  });
  const { db, client } = box.database;

  async function subscribe(count, from) {
    const keys = await addFleet(box.database, count, "oslo", from);
    await inParallel(count, 200, (number) => subscribeToFeed(sessions[number % 20], keys[number]));
    await box.readers(from + count);
    await box.admin.call("ListEndpoints", { pageSize: 1 });
  }

  async function costOfAnIdleMinute() {
    const timers = clock.timers;
    const operations = async () => {
      const { query, insert, update, delete: removal, command } = (await db.admin().serverStatus()).opcounters;
      return query + insert + update + removal + command;
    };
    const before = await operations();
    for (const _ of range(60)) {
      clock.advance("1s");
      // Each task sets its next timer when its run is over.
      await expect.poll(() => clock.timers, { interval: 1 }).toBe(timers);
    }
    const streams = [
      { $currentOp: { idleCursors: true } },
      { $match: { "cursor.tailable": true } },
      { $group: { _id: "$cursor.cursorId" } },
    ];
    return {
      operations: (await operations()) - before,
      collections: (await db.collections()).length,
      changeStreams: (await client.db("admin").aggregate(streams, { readConcern: "local" }).toArray()).length,
      connections: (await db.admin().serverStatus()).connections.current,
    };
  }

  await subscribe(100, 0);
  // Past the follow-ups of the set-up, which would count against the small fleet.
  await costOfAnIdleMinute();
  const small = await costOfAnIdleMinute();
  await subscribe(fleet - 100, 100);
  const large = await costOfAnIdleMinute();

  expect(large).toMatchObject({ collections: small.collections, changeStreams: 1 });
  // The driver's own heartbeats go by real time, and its pool fills up to 16 under a burst.
  expect(large.operations).toBeLessThanOrEqual(small.operations + 20);
  expect(Math.max(small.connections, large.connections)).toBeLessThanOrEqual(16 + 4);
});
