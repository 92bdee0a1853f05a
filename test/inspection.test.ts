import { rm } from "node:fs/promises";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect, onTestFinished } from "vitest";
import { duration, MessageState, paginate } from "../sdk/node.ts";
import { startLocalMongodb } from "../server/cli/local-mongodb/start.ts";
import { collect, openBox, range, refusal, test } from "./support/box.ts";
import { scratchFolder } from "./support/cli.ts";
import { newDatabaseUri } from "./support/databases.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "TO_BACKEND").then(() => {}));

const listed = async (client, filter) =>
  (await collect(client.listMessages(filter, { includeBodies: true }))).map(({ message }) => message.text());

test("messages are listed by state, sender, type, time and ref, and reading changes nothing", async ({
  box,
  clock,
}) => {
  await box.addTopic("counts", "TO_BACKEND");
  const other = await box.addEndpoint("other", "DEVICE", { site: "oslo" });
  await Promise.all([
    box.device.post("picks", "a", { type: "pick", ref: "order:4711" }),
    box.device.post("picks", "b", { type: "put" }),
  ]);
  clock.advance("1s");
  const between = timestampFromMs(clock.now());
  await other.post("picks", "c", { type: "pick" });
  await other.post("counts", "d", { ref: "order:4711" });
  await box.backend.poll("picks");
  const before = await box.database.segments.find().sort("_id").toArray();

  const topics = ["picks"];
  expect(await listed(box.backend, { topics })).toEqual(["a", "b", "c"]);
  expect(await listed(box.backend, { topics, states: [MessageState.READY] })).toEqual(["b", "c"]);
  expect(await listed(box.backend, { topics, senders: ["other"] })).toEqual(["c"]);
  expect(await listed(box.backend, { topics, type: "pick" })).toEqual(["a", "c"]);
  expect(await listed(box.backend, { topics, startTime: between })).toEqual(["c"]);
  expect(await listed(box.backend, { topics, endTime: between })).toEqual(["a", "b"]);
  expect(
    await listed(box.backend, { topics, type: "pick", states: [MessageState.LEASED], senders: ["scanner"] }),
  ).toEqual(["a"]);
  expect((await listed(box.backend, { ref: "order:4711" })).sort()).toEqual(["a", "d"]);
  expect(await listed(box.device, { ref: "order:4711" })).toEqual(["a"]);
  expect(await box.database.segments.find().sort("_id").toArray()).toEqual(before);
});

test("a list has headers always, and bodies only on request", async ({ box }) => {
  await box.device.post("picks", "4711", { headers: { job: "J1" } });

  const { messages } = await box.backend.call("ListMessages");
  expect(messages).toMatchObject([
    { message: { headers: { job: "J1" } }, state: "MESSAGE_STATE_READY", bodyKept: true, size: 9 },
  ]);
  expect(messages[0].message).not.toHaveProperty("text");
});

test("pages cover every message once, across segments and topics, and stay small with large bodies", async ({
  box,
}) => {
  await box.addTopic("photos", "TO_BACKEND");
  const posted = await Promise.all(range(700).map((number) => box.device.post("picks", number)));
  for (const number of range(130)) posted.push(await box.device.post("picks", 700 + number));
  const photos = await Promise.all(range(5).map(() => box.device.post("photos", new Uint8Array(1 << 20))));
  const idsBy = async (request) =>
    (await collect(paginate(box.backend.mailbox.listMessages, request))).map(({ messages }) =>
      messages.map(({ message }) => message.id),
    );

  expect((await idsBy({ filter: { topics: ["picks"] }, pageSize: 97 })).flat()).toEqual(posted.map(({ id }) => id));
  expect((await idsBy({ pageSize: 300 })).flat().sort()).toEqual([...posted, ...photos].map(({ id }) => id).sort());
  expect((await idsBy({ filter: { topics: ["photos"] }, includeBodies: true })).map((page) => page.length)).toEqual([
    2, 2, 1,
  ]);
});

test("after the ack its sender still reads a message's timeline, until the history is over", async ({ box, clock }) => {
  const start = clock.now();
  const { id } = await box.device.post("picks", "4711", { ref: "order:4711" });
  await box.backend.poll("picks", { owner: "W" });
  clock.advance("90s");
  await (await box.backend.poll("picks"))[0].release({ error: new Error("no stock") });
  clock.advance("10s");
  await (await box.backend.poll("picks"))[0].ack();

  clock.advance(7 * 86_400_000 - 1);
  const { timeline, ...fate } = await box.device.call("GetMessage", { id });
  expect(fate).toMatchObject({
    state: "MESSAGE_STATE_ACKED",
    deliveries: 3,
    failures: 1,
    message: { ref: "order:4711" },
  });
  expect(
    timeline.map(({ kind, time, ...rest }) => [
      kind.slice(11),
      (Date.parse(time) - start) / 1000,
      ...Object.values(rest),
    ]),
  ).toEqual([
    ["POSTED", 0, "scanner"],
    ["DELIVERED", 0, "erp", "W"],
    ["LAPSED", 60],
    ["DELIVERED", 90, "erp"],
    ["FAILED", 90, "erp", "no stock"],
    ["DELIVERED", 100, "erp"],
    ["ACKED", 100, "erp"],
  ]);
  clock.advance(1);
  await expect(box.device.getMessage(id)).rejects.toMatchObject(refusal("NOT_FOUND"));
  expect(await listed(box.device, { ref: "order:4711" })).toEqual([]);
});

test("a sender cancels what nobody took, and learns that it is too late once somebody has", async ({ box, clock }) => {
  const ids = (await Promise.all(range(4).map((number) => box.device.post("picks", number)))).map(({ id }) => id);
  await (await box.backend.poll("picks"))[0].ack();
  await box.backend.poll("picks", { lease: "1s" });
  await box.backend.poll("picks");
  clock.advance("1s");

  for (const _ of range(2)) {
    const { results } = await box.device.call("CancelMessages", { ids });
    expect(results.map(({ error }) => error?.reason.slice(13))).toEqual([
      "TOO_LATE",
      "TOO_LATE",
      "TOO_LATE",
      undefined,
    ]);
  }
  expect(await box.backend.poll("picks", { maxMessages: 9 })).toMatchObject([{ id: ids[1] }]);
  expect((await box.device.call("GetMessage", { id: ids[3] })).timeline.at(-1).kind).toBe("EVENT_KIND_CANCELLED");
});

test("when a cancel races a poll through another server, exactly one wins and each is told the truth", async ({
  box,
}) => {
  const backend = box.client(box.backend.key, { server: await box.addServer() });
  const winners = new Set();
  for (const round of range(150)) {
    const { id } = await box.device.post("picks", round);
    // Each side in turn is held back by a few calls, so that both win some rounds.
    const after = async (calls, client, work) => {
      for (const _ of range(Math.max(0, calls))) await client.admin.getSettings();
      return work();
    };
    const [cancel, taken] = await Promise.all([
      after((round % 9) - 4, box.device, () => box.device.mailbox.cancelMessages({ ids: [id] })).then(
        () => "cancelled",
        ({ reason }) => reason,
      ),
      after(4 - (round % 9), backend, () => backend.poll("picks")),
    ]);
    expect([
      ["cancelled", 0, "DELETED"],
      ["TOO_LATE", 1, "LEASED"],
    ]).toContainEqual([cancel, taken.length, await box.stateOf(id)]);
    winners.add(cancel);
  }
  expect(winners.size).toBe(2);
});

test("stats count by state, give the oldest age, and sum the traffic of every server by hour, day and month", async ({
  box,
  clock,
}) => {
  const other = await box.addServer();
  await box.client(box.device.key, { server: other }).post("picks", "a month and more ago");
  await other.stop();
  await (await box.backend.poll("picks"))[0].ack();
  expect(await box.statsOf("picks")).toMatchObject({ lastHour: { posted: 1n, acked: 1n } });
  for (const [wait, options] of [
    ["29d", { lifetime: "1s" }],
    ["46h", { delay: "30d" }],
    ["2h", {}],
  ]) {
    clock.advance(wait);
    await box.device.post("picks", "", options);
    await box.statsOf("picks");
  }
  await Promise.all(range(3).map(() => box.device.post("picks", "")));
  const [first] = await box.backend.poll("picks", { maxMessages: 2 });
  await first.reject("no");
  clock.advance("5s");

  expect(await box.statsOf("picks")).toMatchObject({
    delayed: 1,
    ready: 2,
    leased: 1,
    dead: 1,
    oldestAge: duration("5s"),
    lastHour: { posted: 4n, delivered: 2n, failed: 1n, died: 1n, acked: 0n, expired: 0n },
    lastDay: { posted: 5n, expired: 1n },
    lastMonth: { posted: 6n, acked: 0n },
  });
  await box.addTopic("counts", "TO_BACKEND");
  const pages = await collect(paginate(box.backend.mailbox.getStats, { pageSize: 1 }));
  expect(pages.map(({ mailboxes }) => mailboxes.map(({ topic }) => topic))).toEqual([["counts"], ["picks"]]);
});

test("a list misses no message whose state changes while it is read", async () => {
  const folder = await scratchFolder();
  // A busy database pauses its queries now and then; this one does so at every step.
  const mongodb = await startLocalMongodb(folder, { parameters: ["internalQueryExecYieldIterations=1"] });
  const box = await openBox({ mongodbUri: newDatabaseUri(mongodb.uri) });
  onTestFinished(async () => {
    await box.close();
    await mongodb.stop();
    await rm(folder, { recursive: true });
  });
  await box.addTopic("busy", "ANY");
  for (const _ of range(90)) await box.backend.post("busy", "");

  const counts = new Set();
  const churn = async () => {
    for (const _ of range(40)) {
      await Promise.all((await box.backend.poll("busy", { maxMessages: 90 })).map((each) => each.release()));
    }
  };
  let isChurning = true;
  const churned = churn().finally(() => (isChurning = false));
  while (isChurning) counts.add((await collect(box.backend.listMessages({ topics: ["busy"] }))).length);
  await churned;
  expect([...counts]).toEqual([90]);
});
