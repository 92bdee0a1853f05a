import { randomBytes } from "node:crypto";
import { readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { BSON, BSONRegExp, DBRef, Long, MongoClient, ObjectId } from "mongodb";
import { expect, onTestFinished } from "vitest";
import { feed, MessageState } from "../sdk/node.ts";
import { startLocalMongodb } from "../server/cli/local-mongodb/start.ts";
import { collect, range, test } from "./support/box.ts";
import { anyPorts, runCli, scratchFolder } from "./support/cli.ts";
import { newDatabaseUri } from "./support/databases.ts";
import { startListener } from "./support/listener.ts";

/** An application's database with the collection `objects`, and a way to run capture on it. */
async function openApplication(box, uri = newDatabaseUri()) {
  const client = new MongoClient(uri, { writeConcern: { w: "majority" } });
  const folder = await scratchFolder();
  const stateFile = join(folder, "capture.json");
  const runs = [];
  onTestFinished(async () => {
    await Promise.all(runs.map((run) => run.stop("SIGKILL")));
    await client.db().dropDatabase();
    await Promise.all([client.close(), rm(folder, { recursive: true })]);
  });
  function capture(args, url = box.server.grpcUrl) {
    const env = { MESSAGEBOX_CAPTURE_URI: uri, MESSAGEBOX_KEY: box.backend.key };
    runs.push(runCli(["capture", "--collection", "objects", "--url", url, "--state", stateFile, ...args], env));
    return runs.at(-1);
  }
  async function watching(args, url) {
    const run = capture(args, url);
    await run.prints("stderr", /Watching/);
    return run;
  }
  return { client, objects: await client.db().createCollection("objects"), stateFile, capture, watching };
}

const stored = async (box) =>
  (await collect(box.admin.listMessages({ topics: ["changes"] }, { includeBodies: true }))).map(
    ({ message }) => message,
  );
const failure = (text) => ({ code: 1, stderr: expect.stringContaining(text) });

const modes = {
  "ordered, with changed fields": { settings: { ordering: "ORDERING_BY_GROUP" }, args: ["--changed-fields"] },
  "coalescing, with whole documents": { settings: { coalescing: "COALESCING_KEEP_LATEST" }, args: [] },
};

test.for(Object.keys(modes))(
  "%s: with capture and a server killed midway, a listener's copy ends equal",
  async (mode, { liveBox: box }) => {
    const { settings, args } = modes[mode];
    const app = await openApplication(box);
    const copy = new Map();
    const applied = new Set();
    const mock = await startListener(({ messages }) => {
      for (const message of messages.filter(({ id }) => !applied.has(id))) {
        applied.add(message.id);
        const { operation, id, document, updatedFields, removedFields = [] } = JSON.parse(message.text);
        if (operation === "delete" || document === null) copy.delete(id);
        else copy.set(id, document ?? { ...copy.get(id), ...updatedFields });
        for (const field of removedFields) delete copy.get(id)[field];
      }
    });
    const serve = async (ports = anyPorts) => {
      const run = runCli(["serve", ...ports, "--listener-allow", "127.0.0.1"], {
        MESSAGEBOX_MONGODB_URI: box.mongodbUri,
      });
      onTestFinished(() => run.stop("SIGKILL").then(() => {}));
      return { ...run, ...(await run.serving()) };
    };
    await box.addTopic("changes", "ANY", settings);
    await app.objects.insertMany(range(30).map((_id) => ({ _id, count: 0 })));
    const doomed = await serve();
    const [first, spare] = [box.server, await box.addServer({ sendToListeners: false })];
    box.admin = box.client(box.admin.key, { server: spare });
    await first.stop();
    await box.addListener("copy", { topic: "changes", url: mock.url, timeout: "2s" });

    const all = ["--topic", "changes", "--initial", ...args];
    let capture = await app.watching(all, doomed.grpcUrl);
    let saves = 30;
    const edit = async (from, to) => {
      for (let step = from; step < to; step++, saves++) {
        const _id = (step * 7) % 40;
        const change = step % 5 === 0 ? { $unset: { note: 1 }, $inc: { count: 1 } } : { $set: { note: `🚜 ${step}` } };
        const isDeleted = step % 11 === 0 && (await app.objects.deleteOne({ _id })).deletedCount > 0;
        if (!isDeleted) await app.objects.updateOne({ _id }, change, { upsert: true });
      }
    };
    await edit(0, 100);
    await Promise.all([edit(100, 200), capture.stop("SIGKILL")]);
    capture = await app.watching(all, doomed.grpcUrl);
    await Promise.all([edit(200, 300), doomed.stop("SIGKILL")]);
    await capture.prints("stderr", /Waiting, with nothing lost/);
    const successor = await serve();
    await capture.stop("SIGKILL");
    capture = await app.watching(all, successor.grpcUrl);
    await edit(300, 320);

    await expect.poll(async () => (await stored(box)).length).toBe(saves);
    await expect.poll(() => box.statsOf("changes")).toMatchObject({ ready: 0, leased: 0, delayed: 0, dead: 0 });
    expect(copy).toEqual(new Map((await app.objects.find().toArray()).map((document) => [document._id, document])));
    expect(await capture.stop()).toMatchObject({ code: 0 });
    expect(await stored(box)).toHaveLength(saves);
    await successor.stop();
  },
);

test("a message names its change exactly, and going back to an old checkpoint doubles nothing", async ({ box }) => {
  const app = await openApplication(box);
  await box.addTopic("changes", "ANY");
  const capture = await app.watching(["--topic", "changes", "--group-by", "record"]);
  const early = await readFile(app.stateFile);
  const ids = [new ObjectId(), "plain", "7", 7];
  const big = Long.fromString("9007199254740993");
  await app.objects.insertMany(ids.map((_id) => ({ _id, big, at: new Date(0) })));
  await app.client.db().collection("unwatched").insertOne({});
  await app.objects.updateOne({ _id: 7 }, { $set: { name: "seven" } });
  await expect.poll(() => stored(box)).toHaveLength(5);
  await capture.stop();

  await app.objects.deleteOne({ _id: 7 });
  await app.objects.insertOne({ _id: "huge", text: "x".repeat(1 << 20) });
  await writeFile(app.stateFile, early);
  await app.watching(["--topic", "changes", "--group-by", "record"]);
  await expect
    .poll(async () => (await stored(box)).at(-1).json())
    .toMatchObject({ id: "huge", omitted: expect.stringContaining("messageBytes") });

  const messages = await stored(box);
  const records = [ids[0], "plain", '"7"', 7, 7, 7, "huge"].map(
    (id) => `${app.client.db().databaseName}.objects:${id}`,
  );
  expect(messages).toMatchObject(records.map((record) => ({ record, ref: record, group: record, tags: ["objects"] })));
  expect(BSON.EJSON.parse(messages[0].text(), { useBigInt64: true }).document).toEqual({
    _id: ids[0],
    big: big.toBigInt(),
    at: new Date(0),
  });
  expect(messages.slice(4, 6).map((message) => [message.type, message.json()])).toMatchObject([
    ["record.saved", { operation: "update", collection: "objects", id: 7, document: { name: "seven" } }],
    ["record.deleted", { operation: "delete", id: 7 }],
  ]);
});

test("odd values arrive exactly, or are said to be left out, and never stop it", async ({ box }) => {
  const app = await openApplication(box);
  await box.addTopic("changes", "ANY");
  const link = new DBRef("people", Long.fromString("9007199254740993"));
  await app.objects.insertOne({ _id: 1, pattern: new BSONRegExp("(?i)a.b", "sx"), link });
  await app.objects.updateOne({ _id: 2 }, [{ $set: { at: { $toDate: Long.MAX_VALUE } } }], { upsert: true });
  await app.watching(["--topic", "changes", "--initial"]);

  expect((await stored(box)).map((message) => message.json())).toMatchObject([
    {
      document: {
        pattern: { $regularExpression: { pattern: "(?i)a.b", options: "sx" } },
        link: { $id: { $numberLong: "9007199254740993" } },
      },
    },
    { id: 2, omitted: expect.stringContaining("date") },
  ]);
});

test("an export that was cut off goes on, across ids of every type, and is not made again", async ({ box }) => {
  const app = await openApplication(box);
  await app.objects.insertMany([...range(1200), ...range(1200).map(String), new ObjectId()].map((_id) => ({ _id })));
  await box.addTopic("changes", "ANY", { maxDepth: 1100 });
  const args = ["--topic", "changes", "--initial"];
  const first = app.capture(args);
  await first.prints("stderr", /Waiting.*maxDepth/);
  await first.stop("SIGKILL");

  await box.updateTopic("changes", { maxDepth: 10_000 });
  await (await app.watching(args)).stop();
  expect((await (await app.watching(args)).stop()).stderr).not.toContain("Exporting");
  const refs = (await stored(box)).map(({ ref }) => ref);
  expect([refs.length, new Set(refs).size]).toEqual([2401, 2401]);
});

test("it stops without advancing when a change reaches nobody, and nothing overtakes that change", async ({ box }) => {
  const app = await openApplication(box);
  const web = await box.addEndpoint("web", "BACKEND");
  const subscribe = (...types) => web.endpoint.setSubscriptions({ subscriptions: types.map((type) => ({ type })) });
  await (await app.watching(["--publish"])).stop();
  await app.objects.insertOne({ _id: 1 });
  await app.objects.deleteOne({ _id: 1 });
  await app.objects.insertOne({ _id: 1 });

  await subscribe("record.saved");
  expect(await app.capture(["--publish"]).exited).toMatchObject(failure('subscribes to "record.deleted"'));
  expect(await box.admin.mailbox.getStats({ feeds: ["web"] })).toMatchObject({ mailboxes: [{ ready: 1 }] });

  await subscribe("record.saved", "record.deleted");
  await box.addListener("hook", { feed: "web", url: "http://127.0.0.1/", sending: false, capturing: false });
  expect(await app.capture(["--publish"]).exited).toMatchObject(failure("capturing switched off"));
  await box.admin.call("DeleteListener", { name: "hook" });
  await app.watching(["--publish"]);
  await expect.poll(() => box.admin.mailbox.getStats({ feeds: ["web"] })).toMatchObject({ mailboxes: [{ ready: 3 }] });
  const operations = (await web.poll(feed, { maxMessages: 9 })).map((each) => each.json().operation);
  expect(operations).toEqual(["insert", "delete", "insert"]);
});

test("it stops without advancing when the database's history no longer reaches back", async ({ box }) => {
  const folder = await scratchFolder();
  const mongodb = await startLocalMongodb(folder, { options: { oplogSize: 1, syncdelay: 1 } });
  onTestFinished(() => mongodb.stop().then(() => rm(folder, { recursive: true })));
  const app = await openApplication(box, mongodb.uri);
  await box.addTopic("changes", "ANY");
  await (await app.watching(["--topic", "changes"])).stop();
  const before = await readFile(app.stateFile, "utf8");

  await app.objects.insertOne({});
  const oldestEntry = async () => (await app.client.db("local").collection("oplog.rs").findOne()).ts;
  const { operationTime: missed } = await app.client.db().command({ ping: 1 });
  // The oplog is cut back only after a checkpoint.
  while ((await oldestEntry()).lessThanOrEqual(missed)) {
    await app.client
      .db()
      .collection("other")
      .insertOne({ data: randomBytes(1 << 20) });
    await app.client.db("admin").command({ fsync: 1 });
  }
  expect(await app.capture(["--topic", "changes"]).exited).toMatchObject(failure("history no longer reaches back"));
  expect(await readFile(app.stateFile, "utf8")).toBe(before);
  expect(await stored(box)).toEqual([]);
});

test("a misspelt collection, another capture's state and a dropped collection each stop it, by name", async ({
  box,
}) => {
  const app = await openApplication(box);
  await box.addTopic("changes", "ANY");
  expect(await app.capture(["--topic", "changes", "--collection", "peple"]).exited).toMatchObject(
    failure('no collection "peple"'),
  );
  const capture = await app.watching(["--topic", "changes"]);
  expect(await app.capture(["--publish"]).exited).toMatchObject(failure("belongs to another capture"));

  await app.objects.insertOne({});
  await app.objects.drop();
  expect(await capture.exited).toMatchObject(failure("dropped or renamed"));
  expect(await stored(box)).toHaveLength(1);
});

test("with --delay and keep-latest, a mistake that is corrected in time is never delivered", async ({ box, clock }) => {
  const app = await openApplication(box);
  await box.addTopic("changes", "ANY", { coalescing: "COALESCING_KEEP_LATEST" });
  await app.watching(["--topic", "changes", "--delay", "5m"]);

  await app.objects.insertOne({ _id: 1, title: "Vsae" });
  await expect.poll(() => box.statsOf("changes")).toMatchObject({ delayed: 1, ready: 0 });
  await app.objects.replaceOne({ _id: 1 }, { title: "Vase" });
  await expect.poll(() => collect(box.admin.listMessages({ states: [MessageState.REPLACED] }))).toHaveLength(1);
  expect(await box.backend.poll("changes")).toEqual([]);

  clock.advance("5m");
  const changes = await box.backend.poll("changes", { maxMessages: 10 });
  expect(changes.map((change) => change.json().document.title)).toEqual(["Vase"]);
});
