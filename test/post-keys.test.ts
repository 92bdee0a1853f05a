import { expect } from "vitest";
import { range, refusal, test, texts } from "./support/box.ts";
import { startProxy } from "./support/proxy.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "TO_BACKEND").then(() => {}));

const batch = (key, ...bodies) => ({ key, messages: bodies.map((text) => ({ topic: "picks", text })) });

test("a post whose reply was lost, retried three days after its message was consumed, gets the first id", async ({
  box,
  clock,
}) => {
  const proxy = await startProxy(box.server.httpUrl);
  proxy.repliesToLose = 1;
  const offline = box.client(box.device.key, { protocol: "grpc-web", url: proxy.url, retryFor: 0 });
  await expect(offline.post("picks", "4711", { key: "scan-1" })).rejects.toMatchObject({
    reason: "UNAVAILABLE",
    retryable: true,
  });
  const [delivery] = await box.backend.poll("picks");
  await delivery.ack();

  clock.advance("3d");
  const elsewhere = box.client(box.device.key, { server: await box.addServer() });
  expect(await elsewhere.post("picks", "4711", { key: "scan-1" })).toEqual({ id: delivery.id, duplicate: true });
  expect(await box.backend.poll("picks")).toEqual([]);
});

test("a key belongs to its sender and its topic", async ({ box }) => {
  await box.addTopic("counts", "TO_BACKEND");
  const other = await box.addEndpoint("other", "DEVICE", { site: "lyon" });
  const posts = [
    [box.device, "picks"],
    [other, "picks"],
    [box.device, "counts"],
  ];
  for (const [device, topic] of posts) {
    expect(await device.post(topic, "4711", { key: "1" })).toMatchObject({ duplicate: false });
  }

  expect(await box.backend.poll(["picks", "counts"], { maxMessages: 10 })).toHaveLength(3);
});

test("the same key with other content is refused, and the order of headers is not content", async ({ box }) => {
  const first = { key: "1", headers: { a: "1", b: "2" }, type: "pick" };
  await box.device.post("picks", "4711", first);

  expect(await box.device.post("picks", "4711", { ...first, headers: { b: "2", a: "1" } })).toMatchObject({
    duplicate: true,
  });
  const others = [
    ["4712", {}],
    [Buffer.from("4711"), {}],
    ["4711", { headers: { a: "1" } }],
    ["4711", { type: "put" }],
    ["4711", { ref: "r" }],
  ];
  for (const [body, change] of others) {
    await expect(box.device.post("picks", body, { ...first, ...change })).rejects.toMatchObject(refusal("KEY_REUSED"));
  }
});

test("repeats within one call, beside new messages, store each message once and in order", async ({ box }) => {
  const keyed = (...keys) => ({ messages: keys.map((key) => ({ topic: "picks", text: key, key })) });
  const [known] = (await box.device.call("Post", keyed("b"))).results;

  const { results } = await box.device.call("Post", keyed("a", "b", "a", "c"));
  expect(results).toEqual([
    { id: results[0].id },
    { id: known.id, duplicate: true },
    { id: results[0].id, duplicate: true },
    { id: expect.any(String) },
  ]);
  expect(texts(await box.backend.poll("picks", { maxMessages: 10 }))).toEqual(["b", "a", "c"]);
});

test("the same keys posted through two servers at once are stored once", async ({ box }) => {
  const devices = [box.device, box.client(box.device.key, { server: await box.addServer() })];
  const waiting = box.backend.poll("picks", { maxMessages: 1000, wait: "1m" });
  await box.readers(1);
  const postAll = (device, keys) => Promise.all(keys.map((key) => device.post("picks", `${key}`, { key: `${key}` })));
  const [first, second] = await Promise.all([
    postAll(devices[0], range(600)),
    postAll(devices[1], range(600).reverse()),
  ]);

  expect(first.map(({ id }) => id)).toEqual(second.map(({ id }) => id).reverse());
  expect([...first, ...second].filter(({ duplicate }) => duplicate)).toHaveLength(600);
  const all = [...(await waiting), ...(await box.backend.poll("picks", { maxMessages: 1000 }))];
  expect(
    texts(all)
      .map(Number)
      .sort((a, b) => a - b),
  ).toEqual(range(600));
});

test("one key covers a batch that spans several segments", async ({ box }) => {
  const request = batch("batch-1", ...range(700).map(String));
  const first = await box.device.call("Post", request);

  expect((await box.device.call("Post", request)).results).toEqual(
    first.results.map(({ id }) => ({ id, duplicate: true })),
  );
  expect(await box.statsOf("picks")).toMatchObject({ ready: 700 });
  await expect(box.device.call("Post", batch("batch-1", "other"))).rejects.toMatchObject(refusal("KEY_REUSED"));
});

test("a batch that the depth limit cut short is completed by its repeat, with nothing doubled", async ({ box }) => {
  await box.updateTopic("picks", { maxDepth: 2 });
  const request = batch("batch-1", "a", "b", "c");
  const first = await box.device.call("Post", request);
  expect(first.results[2].error).toMatchObject({ reason: "ERROR_REASON_MAILBOX_FULL", retryable: true });

  await box.updateTopic("picks", { maxDepth: 10 });
  const { results } = await box.device.call("Post", request);
  expect(results.map(({ duplicate }) => duplicate)).toEqual([true, true, undefined]);
  expect(texts(await box.backend.poll("picks", { maxMessages: 10 }))).toEqual(["a", "b", "c"]);
});

test("a repeat gets its first id even if the message would be refused today", async ({ box }) => {
  const { id } = await box.device.post("picks", "4711", { key: "1" });
  await box.updateTopic("picks", { requiredHeaders: ["job"], maxDepth: 1 });

  expect(await box.device.post("picks", "4711", { key: "1" })).toEqual({ id, duplicate: true });
});

test("the SDK's own retries store each message once", async ({ box }) => {
  const proxy = await startProxy(box.server.httpUrl);
  proxy.repliesToLose = 2;
  const device = box.client(box.device.key, { protocol: "grpc-web", url: proxy.url });

  const posted = await Promise.all(range(50).map((number) => device.post("picks", `${number}`)));
  expect(proxy.repliesToLose).toBe(0);
  expect(await box.backend.poll("picks", { maxMessages: 1000 })).toMatchObject(posted.map(({ id }) => ({ id })));
  expect(posted.filter(({ duplicate }) => duplicate)).toEqual([]);
});

test("a repeated batch doubles nothing when an item that was refused now passes", async ({ box }) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const messages = [{ text: "a" }, { text: "b", owner: "W", ownerEndpoint: "relief" }, { text: "c" }];
  const request = { key: "batch-1", messages: messages.map((message) => ({ topic: "jobs", ...message })) };
  await box.backend.call("Post", request);

  await box.addEndpoint("relief", "DEVICE", { site: "lyon" });
  const { results } = await box.backend.call("Post", request);
  expect(results.map(({ duplicate, error }) => error ?? duplicate)).toEqual([true, undefined, true]);
});

test("a misuse of a key does not spoil a true repeat of it in the same call", async ({ box }) => {
  const { id } = await box.device.post("picks", "first", { key: "1" });

  const { results } = await box.device.call("Post", {
    messages: ["other", "first"].map((text) => ({ topic: "picks", key: "1", text })),
  });
  expect(results).toMatchObject([{ error: { reason: "ERROR_REASON_KEY_REUSED" } }, { id, duplicate: true }]);
});

test.for([{ topic: "old" }, { toSites: ["lyon"] }])(
  "a repeat to %j whose key may have been forgotten is refused, where a known one gets its id",
  async (destination, { box, clock }) => {
    await box.addTopic("old", "ANY");
    const firstTryTime = new Date(clock.now()).toISOString();
    const post = async (key) =>
      (await box.backend.call("Post", { messages: [{ ...destination, key, firstTryTime }] })).results[0];
    clock.advance(7 * 86_400_000 - 1);
    const { id } = await post("known");

    clock.advance(1);
    expect(await post("known")).toMatchObject({ id, duplicate: true });
    await expect(post("unknown")).rejects.toMatchObject({ reason: "OUTCOME_UNKNOWN" });
  },
);

test("the time that a message was queued sets when it was made, and is no part of its key", async ({ box }) => {
  await box.addTopic("queued", "ANY");
  const post = (queuedFor) => box.backend.call("Post", { messages: [{ topic: "queued", key: "k", queuedFor }] });
  await post("90s");
  expect(await post("95s")).toMatchObject({ results: [{ duplicate: true }] });

  const [{ postTime, createTime }] = await box.backend.poll("queued");
  expect(postTime - createTime).toBe(90_000);
});
