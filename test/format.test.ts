import { readFile } from "node:fs/promises";
import { BSON, MongoClient } from "mongodb";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished } from "vitest";
import { feed, newKey } from "../sdk/node.ts";
import { createDatabase } from "../server/store/database.ts";
import { migrate } from "../server/store/format.ts";
import { deferred, openEmptyBox, range, refusal, test, texts } from "./support/box.ts";
import { newDatabaseUri } from "./support/databases.ts";
import { startListener } from "./support/listener.ts";
import { SteppedClock } from "./support/stepped-clock.ts";

const many = { maxMessages: 100 };

test("a database of format 1 opens whole, and every kind of record in it still works", async () => {
  const { known, collections } = JSON.parse(await readFile(new URL("format/1.json", import.meta.url), "utf8"));
  const { keys, ids } = known;
  const mongodbUri = newDatabaseUri();
  const loader = new MongoClient(mongodbUri, { writeConcern: { w: "majority" } });
  for (const [name, documents] of Object.entries(BSON.EJSON.deserialize(collections, { relaxed: false }))) {
    await loader.db().collection(name).insertMany(documents);
  }
  await loader.close();
  const clock = new SteppedClock(known.now);
  const box = await openEmptyBox({ clock, mongodbUri });
  onTestFinished(box.close);
  const [admin, erp, scanner, truck] = [keys.admin, keys.erp, keys.scanner, keys.truck].map((key) => box.client(key));
  box.admin = admin;

  const states = ["acked", "dead", "leased", "deleted", "expired", "delayed", "replaced"];
  expect(await Promise.all(states.map((name) => box.stateOf(ids[name])))).toEqual(
    states.map((name) => name.toUpperCase()),
  );
  expect(await erp.post("lyon/plain", "acked", { key: "key-1" })).toEqual({ id: ids.acked, duplicate: true });
  expect(await erp.poll("lyon/plain", { reader: "reader-1", resume: true })).toMatchObject([
    { receipt: known.receipt },
  ]);
  await erp.byReceipt(known.receipt).ack();
  expect(await admin.mailbox.listOwners({})).toMatchObject({ owners: [{ owner: "worker" }] });
  expect(await erp.poll("lyon/plain", many)).toMatchObject([
    {
      body: "text",
      type: "t",
      tags: ["a"],
      ref: "r",
      headers: { h: "🚜" },
      trace: { traceparent: expect.any(String) },
    },
    { body: Uint8Array.of(0, 255) },
  ]);
  await admin.mailbox.redrive({ filter: { topics: ["lyon/plain"] } });
  expect(texts(await erp.poll("lyon/plain", many))).toEqual(["dead", "expired"]);

  await erp.post("ordered", "new", { group: "g" });
  for (const body of ["head", "blocked", "new"]) {
    const taken = await erp.poll("ordered", many);
    expect(texts(taken)).toEqual([body]);
    await taken[0].ack();
  }
  expect(await erp.post("latest", "newer", { record: "r" })).toMatchObject({ coalesced: "tookPlace" });
  expect(await erp.post("first", "newer", { record: "r" })).toMatchObject({ coalesced: "dropped" });

  expect((await scanner.getResponse(ids.answered)).text()).toBe("42");
  await (await erp.poll("asked"))[0].respond("43");
  expect((await scanner.getResponse(ids.pending)).text()).toBe("43");
  await scanner.post("asked", "by its grant");

  const price = { tags: ["eu"], key: "key-2" };
  expect(await erp.publish("price", "published", price)).toMatchObject({ id: ids.published, duplicate: true });
  expect(await erp.publish("price", "new", { tags: ["eu"] })).toMatchObject({ recipients: 1 });
  expect(texts(await scanner.poll(feed, many)).map((text) => text.trim())).toEqual([
    "direct",
    "published",
    "shared",
    "new",
  ]);
  expect(await erp.mailbox.rollCall({ id: ids.shared })).toMatchObject({ waiting: 2 });
  await scanner.send("truck", "by its route");
  expect(await truck.poll(feed, many)).toHaveLength(2);

  await scanner.call("Enroll", { code: known.code, name: "new", key: newKey() });
  expect((await admin.call("GetAccount")).account.feedSettings.history).toBe("2592000s");
  expect((await box.statsOf("ordered")).lastHour.posted).toBe(3n);
  expect(await erp.poll("$notices")).toMatchObject([{ ref: "topic:lyon/plain" }]);
  expect((await admin.admin.listAuditRecords({})).auditRecords.at(-1)).toMatchObject({ call: "UpdateAccount" });

  const mock = await startListener();
  await admin.call("UpdateListener", { listener: { name: "hook", url: mock.url, sending: true } });
  await mock.hasRequests(1);
  const [{ body, headers }] = mock.requests;
  expect(new Webhook(known.secret).verify(body, headers)).toMatchObject({ messages: [{ id: ids.pushed }] });

  // A new kind of record needs a new dump, or a line here that says why not.
  const names = (await box.database.db.collections()).map(({ collectionName }) => collectionName);
  expect(names.sort()).toEqual(Object.keys(collections).sort());
  expect(box.logs.filter(({ msg }) => /fault|failed/.test(msg))).toEqual([]);
});

function connectTo({ mongodbUri }) {
  const database = createDatabase(mongodbUri);
  onTestFinished(() => database.client.close());
  return database;
}

test("of servers that start together one runs each migration, in order, and an older server stops serving", async ({
  box,
  clock,
}) => {
  const [ran, gate] = [[], deferred()];
  const steps = [() => gate.then(() => ran.push(2)), async () => ran.push(3)];
  const migrating = Promise.all(range(4).map(() => migrate(connectTo(box), steps, 0)));
  await expect.poll(() => box.database.meta.findOne()).toMatchObject({ version: 1, migratingTo: 2 });

  await expect(box.addServer()).rejects.toThrow("has format 2");
  clock.advance("5s");
  await expect
    .poll(() => box.admin.call("ListSites").catch((error) => error))
    .toMatchObject(refusal("UNAVAILABLE", "Upgrade"));
  expect((await fetch(`${box.server.httpUrl}/readyz`)).status).toBe(503);

  gate.resolve();
  await migrating;
  expect(ran).toEqual([2, 3]);
  expect(await box.database.meta.findOne()).toEqual({ _id: "format", version: 3 });
});

test("a migration whose server died is run again by the next, once its lock has run out", async ({ box }) => {
  await expect(migrate(connectTo(box), [() => Promise.reject(new Error("killed"))], 0)).rejects.toThrow("killed");
  expect(await box.database.meta.findOne()).toMatchObject({ version: 1, migratingTo: 2 });

  await box.database.meta.updateOne({}, { $set: { "lock.until": new Date(0) } });
  await migrate(connectTo(box), [async () => {}], 0);
  expect(await box.database.meta.findOne()).toEqual({ _id: "format", version: 2 });
});
