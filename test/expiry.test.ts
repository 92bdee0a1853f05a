import { rm } from "node:fs/promises";
import { expect, onTestFinished } from "vitest";
import { MessageState } from "../sdk/node.ts";
import { startLocalMongodb } from "../server/cli/local-mongodb/start.ts";
import { collect, openBox, refusal, test, texts } from "./support/box.ts";
import { scratchFolder } from "./support/cli.ts";
import { newDatabaseUri } from "./support/databases.ts";
import { SteppedClock } from "./support/stepped-clock.ts";

async function storedText(box) {
  return JSON.stringify(await box.database.segments.find().toArray());
}

test("with the TTL monitor off an expired message is neither delivered nor counted; with it on, it goes after its history", async () => {
  // The monitor is switched for a whole mongod, so this test has its own.
  const folder = await scratchFolder();
  const parameters = ["ttlMonitorEnabled=false", "ttlMonitorSleepSecs=1"];
  const mongodb = await startLocalMongodb(folder, { parameters });
  // The monitor goes by real time, so the story starts ten days ago.
  const clock = new SteppedClock(Date.now() - 10 * 86_400_000);
  const box = await openBox({ clock, mongodbUri: newDatabaseUri(mongodb.uri) });
  onTestFinished(() =>
    box
      .close()
      .then(mongodb.stop)
      .then(() => rm(folder, { recursive: true })),
  );
  await box.addTopic("short", "TO_BACKEND", { lifetime: "3600s" });
  await box.addTopic("long", "TO_BACKEND", { lifetime: "3600s", history: "2592000s" });
  await box.addTopic("endless", "TO_BACKEND");
  const { id } = await box.device.post("short", "history is over");
  await box.device.post("long", "history goes on");
  await box.device.post("endless", "still waiting");

  clock.advance("1h");
  expect(await box.backend.poll(["short", "long"])).toEqual([]);
  expect(await box.statsOf("short")).toMatchObject({
    ready: 0,
    leased: 0,
    lastHour: { expired: 1n },
  });
  expect(await box.stateOf(id)).toBe("EXPIRED");
  clock.advance("7d");
  await expect(box.admin.getMessage(id)).rejects.toMatchObject(refusal("NOT_FOUND"));
  const stored = () => box.database.segments.countDocuments({ "envelopes.sender": "scanner" });
  expect(await stored()).toBe(3);

  await box.database.client.db("admin").command({ setParameter: 1, ttlMonitorEnabled: true });
  await expect.poll(stored).toBe(2);
  const left = await collect(box.admin.listMessages({ senders: ["scanner"] }, { includeBodies: true }));
  expect(texts(left.map(({ message }) => message)).sort()).toEqual(["history goes on", "still waiting"]);
});

test("a message can shorten its topic's lifetime, and cannot lengthen it", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "3600s" });
  const [short, long] = await Promise.all(
    ["1m", "1d"].map((lifetime) => box.device.post("picks", lifetime, { lifetime })),
  );

  clock.advance("1m");
  expect([await box.stateOf(short.id), await box.stateOf(long.id)]).toEqual(["EXPIRED", "READY"]);
  clock.advance("59m");
  expect(await box.stateOf(long.id)).toBe("EXPIRED");
});

test("a message taken in time can be finished after its lifetime, and is not handed out again", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "10s" });
  await Promise.all(["finished", "dropped"].map((text) => box.device.post("picks", text)));
  const [finished, dropped] = await box.backend.poll("picks", { maxMessages: 2, reader: "r" });

  clock.advance("30s");
  expect(await box.backend.poll("picks", { reader: "r", resume: true })).toEqual([]);
  await finished.ack();
  await dropped.release();
  expect(await box.backend.poll("picks")).toEqual([]);
  expect([await box.stateOf(finished.id), await box.stateOf(dropped.id)]).toEqual(["ACKED", "EXPIRED"]);
});

test("an acked message's headers and body leave the database at once, whatever its neighbours do", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await Promise.all(
    ["first", "second"].map((name) => box.device.post("picks", `${name} body`, { headers: { h: `${name} header` } })),
  );
  const [first] = await box.backend.poll("picks");
  await first.ack();

  expect(await box.database.segments.countDocuments()).toBe(1);
  expect(await storedText(box)).not.toContain("first");
  expect(await box.admin.getMessage(first.id)).toMatchObject({
    state: MessageState.ACKED,
    bodyKept: false,
    message: { body: undefined },
  });
  expect(await box.backend.poll("picks")).toMatchObject([{ body: "second body", headers: { h: "second header" } }]);
});

test("the sweeper drops an expired body that is not kept, and a kept one when its history is over", async ({
  box,
  clock,
}) => {
  await box.addTopic("unkept", "TO_BACKEND", { keepExpiredBodies: false });
  await box.addTopic("kept", "TO_BACKEND");
  for (const topic of ["unkept", "kept"]) {
    await Promise.all([
      box.device.post(topic, `"${topic}" secret`, { lifetime: "1m" }),
      box.device.post(topic, "neighbour"),
    ]);
  }
  const secrets = async () => (await storedText(box)).match(/\w+(?=\\" secret)/g);

  clock.advance("1m");
  await expect.poll(secrets).toEqual(["kept"]);
  clock.advance("7d");
  await expect.poll(secrets).toBeNull();
  expect(texts(await box.backend.poll(["unkept", "kept"], { maxMessages: 9 }))).toEqual(["neighbour", "neighbour"]);
});
