import { expect } from "vitest";
import { range, refusal, test, texts } from "./support/box.ts";
import { startProxy } from "./support/proxy.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "TO_BACKEND").then(() => {}));

test("a message returns when its lease ends, and not before", async ({ box, clock }) => {
  const { id } = await box.device.post("picks", "4711");
  await box.backend.poll("picks", { lease: "30s" });

  clock.advance(29_999);
  expect(await box.backend.poll("picks")).toEqual([]);
  clock.advance(1);
  expect(await box.backend.poll("picks")).toMatchObject([{ id, attempt: 2 }]);
});

test("a waiting poll gets a message whose lease lapses, and an empty reply when its wait is over", async ({
  box,
  clock,
}) => {
  await box.device.post("picks", "4711");
  await box.backend.poll("picks", { lease: "30s" });
  const polls = [box.backend.poll("picks", { wait: "40s" }), box.backend.poll("picks", { wait: "40s" })];
  await box.readers(2);

  clock.advance("30s");
  expect(await Promise.race(polls)).toMatchObject([{ attempt: 2 }]);
  clock.advance("10s");
  expect((await Promise.all(polls)).flat()).toHaveLength(1);
});

test("a reader whose Poll reply was lost resumes through another server, and gets the same deliveries at once", async ({
  box,
}) => {
  await Promise.all(["a", "b", "c"].map((text) => box.device.post("picks", text)));
  const request = { topics: ["picks"], maxMessages: 2, reader: "worker-1" };
  const lost = await box.backend.call("Poll", request);

  const elsewhere = box.client(box.backend.key, { server: await box.addServer() });
  expect(await elsewhere.call("Poll", { ...request, resume: true, wait: "60s" })).toEqual(lost);
  expect(texts(await elsewhere.poll("picks", { maxMessages: 9, reader: "worker-2", resume: true }))).toEqual(["c"]);
  const stranger = await box.addEndpoint("other", "BACKEND");
  expect(await stranger.poll("picks", { reader: "worker-1", resume: true })).toEqual([]);
});

test("the SDK resumes a poll whose reply was lost, without what earlier polls took", async ({ box }) => {
  await Promise.all(["a", "b"].map((text) => box.device.post("picks", text)));
  const proxy = await startProxy(box.server.httpUrl);
  const backend = box.client(box.backend.key, { protocol: "grpc-web", url: proxy.url });
  await backend.poll("picks");

  proxy.repliesToLose = 1;
  expect(await backend.poll("picks", { maxMessages: 5 })).toMatchObject([{ body: "b", attempt: 1 }]);
  expect(proxy.repliesToLose).toBe(0);
});

test("a late ack is accepted if nobody took the message, through any server, and again", async ({ box, clock }) => {
  const { id } = await box.device.post("picks", "4711");
  const [delivery] = await box.backend.poll("picks");
  clock.advance("1h");

  await box
    .client(box.backend.key, { server: await box.addServer() })
    .byReceipt(delivery.receipt)
    .ack();
  await delivery.ack();
  expect(await box.stateOf(id)).toBe("ACKED");
  expect(await box.backend.poll("picks")).toEqual([]);
});

test("a stale receipt fails as taken over, and the new lease stands", async ({ box, clock }) => {
  const { id } = await box.device.post("picks", "4711");
  const [stale] = await box.backend.poll("picks");
  clock.advance("60s");
  const [fresh] = await box.client(box.backend.key, { server: await box.addServer() }).poll("picks");

  for (const verb of ["ack", "release", "extend", "reject"]) {
    await expect(stale[verb]()).rejects.toMatchObject(refusal("TAKEN_OVER"));
  }
  expect(await box.stateOf(id)).toBe("LEASED");
  await fresh.ack();
});

test("extending starts the lease anew, and revives a lapsed lease but not a released one", async ({ box, clock }) => {
  await box.device.post("picks", "4711");
  const [delivery] = await box.backend.poll("picks", { lease: "10s" });
  clock.advance("9s");
  await delivery.extend();
  clock.advance("9s");
  expect(await box.stateOf(delivery.id)).toBe("LEASED");

  clock.advance("1s");
  await delivery.extend("1m");
  clock.advance("59s");
  expect(await box.backend.poll("picks")).toEqual([]);

  await delivery.release();
  await expect(delivery.extend()).rejects.toMatchObject(refusal("WRONG_STATE", "ready"));
});

test("a released message keeps its place in its batch", async ({ box }) => {
  await box.device.call("Post", { messages: ["m1", "m2", "m3"].map((text) => ({ topic: "picks", text })) });
  await (await box.backend.poll("picks"))[0].release();

  const polled = [];
  for (const _ of range(3)) polled.push(...(await box.backend.poll("picks")));
  expect(texts(polled)).toEqual(["m1", "m2", "m3"]);
});

test("a message whose lease lapsed comes before those posted after it", async ({ box, clock }) => {
  await box.device.post("picks", "first");
  await box.backend.poll("picks");
  clock.advance("1s");
  await box.device.post("picks", "second");

  clock.advance("59s");
  expect(texts(await box.backend.poll("picks"))).toEqual(["first"]);
});

test("each receipt of a batch gets its own result", async ({ box }) => {
  await box.device.post("picks", "4711");
  const [{ receipt, id }] = await box.backend.poll("picks");

  const { results } = await box.backend.call("Ack", {
    receipts: ["nonsense", receipt, id, receipt.replace(".0.", ".7."), receipt],
  });
  expect(results.map(({ error }) => error?.reason.slice(13))).toEqual([
    "INVALID_ARGUMENT",
    undefined,
    "INVALID_ARGUMENT",
    "NOT_FOUND",
    undefined,
  ]);
});

test("ack on read hands a message out at most once, with no receipt", async ({ box, clock }) => {
  await box.updateTopic("picks", { ackMode: "ACK_MODE_ON_READ" });
  const waiting = box.backend.poll("picks", { wait: "1m", reader: "r" });
  await box.readers(1);
  await box.device.post("picks", "handed off");
  expect(await waiting).toMatchObject([{ body: "handed off", receipt: "" }]);
  const { id } = await box.device.post("picks", "claimed");
  expect(await box.backend.poll("picks", { reader: "r" })).toMatchObject([{ body: "claimed", receipt: "" }]);

  expect(await box.stateOf(id)).toBe("ACKED");
  expect(await box.backend.poll("picks", { reader: "r", resume: true })).toEqual([]);
  clock.advance("1h");
  expect(await box.backend.poll("picks")).toEqual([]);
});

test("a message for a waiting reader is stored already leased, in one write", async ({ box }) => {
  const waiting = box.backend.poll("picks", { wait: "1m" });
  await box.readers(1);
  await box.backend.poll("picks");
  const writes = box.database.segments.watch();
  await writes.tryNext();

  await box.device.post("picks", "4711");
  expect(await writes.next()).toMatchObject({ operationType: "insert", fullDocument: { counts: { leased: 1 } } });
  expect(await waiting).toHaveLength(1);
  await writes.close();
});

test("a resuming poll ends the reader's older poll, which may be a dead connection", async ({ box }) => {
  const dead = box.backend.poll("picks", { reader: "r", wait: "5m" });
  await box.readers(1);
  const retry = box
    .client(box.backend.key, { server: await box.addServer() })
    .poll("picks", { reader: "r", resume: true, wait: "5m" });

  expect(await dead).toEqual([]);
  await box.device.post("picks", "4711");
  expect(await retry).toMatchObject([{ body: "4711" }]);
});

test("a reader that was taken off a topic cannot revive its lapsed lease", async ({ box, clock }) => {
  await box.device.post("picks", "4711");
  const [delivery] = await box.backend.poll("picks");
  clock.advance("60s");
  await box.updateTopic("picks", { readers: ["admin"] });

  await expect(delivery.extend("12h")).rejects.toMatchObject(refusal("PERMISSION_DENIED"));
  expect(await box.stateOf(delivery.id)).toBe("READY");
});
