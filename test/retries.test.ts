import { expect } from "vitest";
import { duration, EventKind, MessageState } from "../sdk/node.ts";
import { range, refusal, test, texts } from "./support/box.ts";
import { bodies, openStream } from "./support/stream.ts";

const take = async (box) => (await box.backend.poll("picks"))[0];
const redrive = (box, filter = {}) => box.backend.mailbox.redrive({ filter: { topics: ["picks"], ...filter } });

test("twenty lapsed leases are no failure; three failures make a message dead and leave its neighbours alone", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { maxFailures: 3 });
  const posted = await Promise.all(["before", "poison", "after"].map((text) => box.device.post("picks", text)));
  await box.backend.poll("picks", { hold: true });
  await box.backend.mailbox.assign({ ids: [posted[2].id], owner: "W" });
  const neighbours = () => Promise.all([0, 2].map((index) => box.backend.call("GetMessage", { id: posted[index].id })));
  const before = await neighbours();

  for (const round of range(20)) {
    expect(await take(box)).toMatchObject({ body: "poison", attempt: round + 1 });
    clock.advance("60s");
  }
  for (const round of range(3)) {
    const delivery = await take(box);
    for (const _ of range(2)) await delivery.release({ error: `error ${round}` });
    clock.advance("1h");
  }

  clock.advance("400d");
  const dead = await box.backend.getMessage(posted[1].id);
  expect(dead).toMatchObject({ state: MessageState.DEAD, failures: 3, deliveries: 23, message: { body: "poison" } });
  expect(dead.timeline.filter(({ kind }) => kind === EventKind.FAILED).map(({ error }) => error)).toEqual([
    "error 0",
    "error 1",
    "error 2",
  ]);
  expect(await take(box)).toBeUndefined();
  expect(await neighbours()).toEqual(before);
});

test("by default a failing message backs off from a second, doubling to an hour, and is dead at the 25th failure", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  const { id } = await box.device.post("picks", "4711");

  for (const round of range(24)) {
    await (await take(box)).release({ error: "down" });
    clock.advance(Math.min(1000 * 2 ** round, 3_600_000) - 1);
    expect(await take(box)).toBeUndefined();
    clock.advance(1);
  }
  await (await take(box)).release({ error: "down" });
  expect(await box.stateOf(id)).toBe("DEAD");
});

test("a message that keeps crashing its readers is dead at the delivery limit, and a late ack still ends it", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { maxDeliveries: 2 });
  const { id } = await box.device.post("picks", "4711");
  let last;
  for (const _ of range(2)) {
    last = await take(box);
    clock.advance("60s");
  }

  expect((await box.backend.getMessage(id)).timeline.at(-1)).toMatchObject({
    kind: EventKind.DIED,
    error: "delivered 2 times without an ack",
  });
  await last.ack();
  expect(await box.stateOf(id)).toBe("ACKED");
});

test("a back-end is away for 62 hours from a 24-hour topic: one redrive, and everything arrives once", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "86400s" });
  const posted = [];
  for (const hour of range(62)) {
    posted.push(...(await Promise.all(range(5).map((number) => box.device.post("picks", `${hour}.${number}`)))));
    clock.advance("1h");
  }

  expect(await redrive(box)).toMatchObject({ redriven: 39 * 5, withoutBody: 0 });
  expect(await redrive(box)).toMatchObject({ redriven: 0 });
  const deliveries = await box.backend.poll("picks", { maxMessages: 1000 });
  expect(deliveries).toMatchObject(posted.map(({ id }) => ({ id, attempt: 1 })));
  await Promise.all(deliveries.map((delivery) => delivery.ack()));
  expect(await redrive(box)).toMatchObject({ redriven: 0 });
  expect(await take(box)).toBeUndefined();
});

test("redrive goes by filter, gives a fresh lifetime, and wakes a waiting reader", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "3600s" });
  await Promise.all(["pick", "put"].map((type) => box.device.post("picks", type, { type })));
  const rejected = await box.backend.poll("picks", { maxMessages: 2 });
  await Promise.all(rejected.map((delivery) => delivery.reject("bug")));
  clock.advance("30d");
  const waiting = box.backend.poll("picks", { maxMessages: 2, wait: "1m" });
  await box.readers(1);

  expect(await redrive(box, { type: "put" })).toMatchObject({ redriven: 1 });
  expect(await waiting).toMatchObject([{ id: rejected[1].id, body: "put" }]);
  clock.advance("59m");
  expect(await box.backend.getMessage(rejected[1].id)).toMatchObject({ state: MessageState.READY, failures: 0 });
  clock.advance("1m");
  expect([await box.stateOf(rejected[0].id), await box.stateOf(rejected[1].id)]).toEqual(["DEAD", "EXPIRED"]);
  await expect(box.backend.mailbox.redrive({})).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "must name"));
  await expect(redrive(box, { states: [MessageState.READY] })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "not ready"),
  );
});

test("acked messages are redriven when asked for and kept, and the old receipt cannot ack them again", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  await Promise.all(["dropped", "kept"].map((text) => box.device.post("picks", text)));
  await (await take(box)).ack();
  await box.updateTopic("picks", { keepAckedBodies: true });
  const kept = await take(box);
  await kept.ack();

  expect(await redrive(box)).toMatchObject({ redriven: 0 });
  expect(await redrive(box, { states: [MessageState.ACKED] })).toMatchObject({ redriven: 1, withoutBody: 1 });
  await expect(kept.ack()).rejects.toMatchObject(refusal("TAKEN_OVER"));
  expect(await take(box)).toMatchObject({ id: kept.id, body: "kept" });
});

test("a message posted or released for later arrives then, and its lifetime starts when it is first ready", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "3600s" });
  const stream = await openStream(box.generatedClient(box.backend.key), { topics: ["picks"] });
  const { id } = await box.device.post("picks", "4711", { delay: "2h" });

  clock.advance(2 * 3_600_000 - 1);
  expect(await box.stateOf(id)).toBe("DELAYED");
  clock.advance(250);
  const [{ receipt }] = await stream.take(1);
  await box.backend.byReceipt(receipt).release({ delay: "50m" });
  clock.advance("49m");
  expect(await box.backend.getMessage(id)).toMatchObject({ state: MessageState.DELAYED, failures: 0 });
  clock.advance("1m");
  expect(await stream.take(1)).toMatchObject([{ attempt: 2 }]);
});

test("a paused topic accepts posts and hands out nothing, through any server, until it is resumed", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const server = await box.addServer();
  const stream = await openStream(box.generatedClient(box.backend.key, { server }), { topics: ["picks"] });
  await box.updateTopic("picks", { paused: true });

  const { id } = await box.client(box.device.key, { server }).post("picks", "first");
  await box.device.post("picks", "second");
  expect(await take(box)).toBeUndefined();
  await expect(box.backend.mailbox.assign({ ids: [id], owner: "W" })).rejects.toMatchObject(
    refusal("WRONG_STATE", "paused"),
  );
  await expect.poll(() => box.statsOf("picks")).toMatchObject({ ready: 2 });

  await box.updateTopic("picks", { paused: false });
  expect(bodies(await stream.take(2))).toEqual(["first", "second"]);
});

test("extending the lifetime saves what is waiting, and never shortens or revives", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await Promise.all(["1s", "1h", "9d"].map((lifetime) => box.device.post("picks", lifetime, { lifetime })));
  clock.advance("59m");

  expect(
    await box.backend.mailbox.extendLifetime({ filter: { topics: ["picks"] }, lifetime: duration("3d") }),
  ).toMatchObject({ extended: 1 });
  clock.advance("71h");
  expect(await box.statsOf("picks")).toMatchObject({ ready: 2 });
  clock.advance("1h");
  expect(texts(await box.backend.poll("picks", { maxMessages: 9 }))).toEqual(["9d"]);
});

test("the depth limit refuses new posts and drops nothing, and makes room as messages end", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", { maxDepth: 10 });
  const results = await Promise.allSettled(
    range(11).map((number) => box.device.post("picks", number, { lifetime: number === 5 ? "1s" : "1h" })),
  );
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(10);
  expect(results[10].reason).toMatchObject(refusal("MAILBOX_FULL", "limit of 10 messages"));

  await (await box.client(box.backend.key, { server: await box.addServer() }).poll("picks"))[0].ack();
  clock.advance("1s");
  for (const number of [11, 12]) await box.device.post("picks", number);
  await expect(box.device.post("picks", 13)).rejects.toMatchObject(refusal("MAILBOX_FULL"));
  expect(texts(await box.backend.poll("picks", { maxMessages: 99 })).map(Number)).toEqual([
    1, 2, 3, 4, 6, 7, 8, 9, 11, 12,
  ]);
});

test("a deep topic that was full accepts posts again once it is purged", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", { maxDepth: 100_001 });
  for (const count of [50_000, 50_001]) await Promise.all(range(count).map(() => box.device.post("picks", "")));
  await expect(box.device.post("picks", "")).rejects.toMatchObject(refusal("MAILBOX_FULL"));

  await box.admin.call("PurgeTopic", { name: "picks" });
  clock.advance("10s");
  await box.device.post("picks", "");
});
