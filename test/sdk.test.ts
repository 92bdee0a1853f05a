import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect, vi } from "vitest";
import { connect, MessageboxError, MessageState } from "../sdk/node.ts";
import { deferred, protocols, range, refusal, test, texts } from "./support/box.ts";
import { startProxy } from "./support/proxy.ts";
import { openStream } from "./support/stream.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "TO_BACKEND").then(() => {}));

const post = (box, count) => Promise.all(range(count).map((number) => box.device.post("picks", number)));
const callsOf = (box, name) => box.logs.filter(({ call, msg }) => call === name && msg === "answered").length;

test("concurrent posts and acks share calls, and keep their order", async ({ box }) => {
  await post(box, 1000);
  const deliveries = await box.backend.poll("picks", { maxMessages: 1000 });
  await Promise.all(deliveries.map((delivery) => delivery.ack()));

  expect(deliveries.map((delivery) => delivery.json())).toEqual(range(1000));
  expect([callsOf(box, "Post"), callsOf(box, "Ack")]).toEqual([1, 1]);
});

test("a body is text, bytes or JSON, as it was at the time of the call", async ({ box }) => {
  const buffer = Buffer.from("abc");
  const posts = ["é", buffer, Uint16Array.of(0x6261).buffer, { n: 1 }, null].map((body) =>
    box.device.post("picks", body),
  );
  buffer.fill(0);
  await Promise.all(posts);

  const received = await box.backend.poll("picks", { maxMessages: 9 });
  expect(texts(received)).toEqual(["é", "abc", "ab", '{"n":1}', "null"]);
  expect(received[0].bytes()).toEqual(Uint8Array.of(0xc3, 0xa9));
  await expect(box.device.post("picks", new Blob(["x"]))).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "Blob"));
  await expect(box.device.post("picks", "", { delay: "30" })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "not a duration"),
  );
});

test("errors are typed, and say whether to retry", async ({ box }) => {
  await box.updateTopic("picks", { maxDepth: 1 });
  await post(box, 1);
  const wrongPort = box.client(box.device.key, { url: box.server.httpUrl, retryFor: 0 });
  const calls = [
    box.device.post("picks", ""),
    box.device.poll("picks"),
    box.device.admin.listSites(),
    wrongPort.post("picks", ""),
  ];
  const errors = await Promise.all(calls.map((call) => call.catch((error) => error)));

  for (const error of errors) expect(error).toBeInstanceOf(MessageboxError);
  expect(errors).toMatchObject([
    { reason: "MAILBOX_FULL", retryable: true },
    { reason: "WRONG_DIRECTION", retryable: false },
    { reason: "PERMISSION_DENIED", retryable: false },
    { ...refusal("UNAVAILABLE", "is this the HTTP port?"), retryable: true },
  ]);
  expect(() => connect({ url: "localhost:8471", key: "k" })).toThrow("url must look like");
  expect(() => connect({ url: "http://localhost:8471", key: undefined })).toThrow("key is missing");
});

test("a handler that returns acks, one that throws counts a failure, and one may settle by itself", async ({ box }) => {
  const errors = [];
  const handlers = [
    () => "done",
    () => Promise.reject(new Error("no stock")),
    (delivery) => delivery.release({ delay: "1h" }),
    (delivery) => void delivery.reject("bad"),
  ];
  const posted = await post(box, 4);
  box.backend.subscribe("picks", (delivery) => handlers[delivery.json()](delivery), {
    onError: (error) => errors.push(error.message),
  });

  await expect
    .poll(() => Promise.all(posted.map(({ id }) => box.stateOf(id))))
    .toEqual(["ACKED", "DELAYED", "DELAYED", "DEAD"]);
  expect((await box.admin.getMessage(posted[1].id)).timeline.at(-1).error).toBe("no stock");
  expect(await box.admin.getMessage(posted[2].id)).toMatchObject({ failures: 0 });
  await expect.poll(() => errors).toEqual(["no stock"]);
});

test.for([
  ["ORDERING_NONE", 2],
  ["ORDERING_BY_GROUP", 1],
])("with %s, while an ack is being stored, %i can be under way", async ([ordering, underWay], { box }) => {
  await box.updateTopic("picks", { ordering });
  for (const group of ["a", "b"]) await box.device.post("picks", group, { group });
  const { editor } = box.server.engine;
  const [step, slowWrite, handled] = [editor.step.bind(editor), deferred(), []];
  const acks = vi.spyOn(editor, "step").mockImplementation((...edit) => slowWrite.then(() => step(...edit)));
  const worker = box.backend.subscribe("picks", (delivery) => handled.push(delivery.text()), { maxUnacked: 1 });

  await expect.poll(() => handled).toEqual(["a", "b"]);
  // On the same connection, and so behind any ack that has been sent.
  await box.backend.mailbox.getStats({ topics: ["picks"] });
  expect(acks).toHaveBeenCalledTimes(underWay);
  slowWrite.resolve();
  await worker.stop();
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0, lastHour: { acked: 2n } });
});

test("stopping lets running handlers finish, and releases the rest at once with no failure counted", async ({
  box,
}) => {
  await post(box, 10);
  const [started, finish] = [[], deferred()];
  const worker = box.backend.subscribe("picks", (delivery) => started.push(delivery.json()) && finish, {
    concurrency: 2,
    maxUnacked: 6,
  });
  await expect.poll(() => started).toEqual([0, 1]);

  const stopping = worker.stop();
  await box.readers(0);
  await expect.poll(async () => (await box.statsOf("picks")).ready).toBeGreaterThanOrEqual(4);
  finish.resolve();
  await stopping;
  expect(started).toEqual([0, 1]);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 8, leased: 0, lastHour: { acked: 2n, failed: 0n } });
});

test("where a topic acks on read, each message is acked just before its handler, so stopping loses none", async ({
  box,
}) => {
  await box.updateTopic("picks", { ackMode: "ACK_MODE_ON_READ" });
  await post(box, 500);
  const [states, finish] = [[], deferred()];
  const handler = async ({ id }) => states.push(await box.stateOf(id)) && finish;
  const worker = box.backend.subscribe("picks", handler, { concurrency: 2 });
  await expect.poll(() => states).toEqual(["ACKED", "ACKED"]);

  const stopping = worker.stop();
  finish.resolve();
  await stopping;
  expect(await box.statsOf("picks")).toMatchObject({ ready: 498, leased: 0 });
});

test("a waiting message whose lease has run out is handled only if the server still grants it", async ({
  box,
  clock,
}) => {
  await post(box, 2);
  const [handled, errors, finish] = [[], [], deferred()];
  const options = { concurrency: 1, lease: "1s", renewFor: 0, onError: ({ reason }) => errors.push(reason) };
  box.backend.subscribe("picks", (delivery) => handled.push(delivery.json()) && finish, options);
  await expect.poll(() => handled).toEqual([0]);
  const leasedAt = performance.now();

  await box.updateTopic("picks", { paused: true });
  clock.advance("1s");
  await box.admin.mailbox.deleteMessages({ filter: { topics: ["picks"] }, all: true });
  // The SDK goes by its own clock, on which the lease must end too.
  await expect.poll(() => performance.now() - leasedAt).toBeGreaterThan(1000);
  finish.resolve();
  await expect.poll(() => errors).toEqual(["WRONG_STATE", "WRONG_STATE"]);
  expect(handled).toEqual([0]);
});

test("a subscription outlives the late arrival of a request that it had given up", async ({ box }) => {
  const proxy = await startProxy(box.server.httpUrl);
  proxy.repliesToLose = 1;
  const arrived = deferred();
  const backend = box.client(box.backend.key, { protocol: "grpc-web", url: proxy.url });
  await backend.subscribe("picks", arrived.resolve, { reader: "r" }).ready;

  (await openStream(box.generatedClient(box.backend.key), { topics: ["picks"], reader: "r" })).close();
  await post(box, 1);
  expect(await arrived).toMatchObject({ body: "0" });
});

test.for(protocols)(
  "over %s, a value that cannot be sent fails alone, at once, as invalid",
  async (protocol, { box }) => {
    const [device, backend] = [box.device, box.backend].map(({ key }) => box.client(key, { protocol }));
    const calls = [
      device.post("picks", "half \ud83d"),
      device.post("picks", "", { lifetime: Number.MAX_SAFE_INTEGER }),
      backend.poll("picks", { maxMessages: 1.5 }),
      device.post("picks", "whole"),
    ];

    const reasons = (await Promise.allSettled(calls)).map(({ reason }) => reason?.reason);
    expect(reasons).toEqual(["INVALID_ARGUMENT", "INVALID_ARGUMENT", "INVALID_ARGUMENT", undefined]);
    await (await backend.poll("picks"))[0].release({ error: `${"x".repeat(255)}🚚` });
  },
);

test("the lease of a slow handler is renewed", async ({ box, clock }) => {
  const [{ id }] = await post(box, 1);
  const [started, finish] = [deferred(), deferred()];
  box.backend.subscribe("picks", () => started.resolve() ?? finish, { lease: "1s" });
  await started;

  for (const _ of range(3)) {
    clock.advance(900);
    const endsAt = async () => timestampMs((await box.admin.getMessage(id)).leaseEndTime);
    await expect.poll(endsAt).toBe(clock.now() + 1000);
  }
  finish.resolve();
  await expect.poll(() => box.admin.getMessage(id)).toMatchObject({ state: MessageState.ACKED, deliveries: 1 });
});

test.for(["cut", "fallSilent"])(
  "after %s, a subscription reconnects through another server and runs each message once",
  async (fault, { box }) => {
    const proxy = await startProxy(box.server.httpUrl);
    const [handled, finish] = [[], deferred()];
    const backend = box.client(box.backend.key, { protocol: "grpc-web", url: proxy.url });
    const worker = backend.subscribe("picks", (delivery) => handled.push(delivery.text()) && finish, {
      heartbeat: "1s",
    });
    await box.device.post("picks", "in hand");
    await expect.poll(() => handled).toEqual(["in hand"]);

    proxy.target = (await box.addServer()).httpUrl;
    proxy[fault]();
    await box.device.post("picks", "lost on the way");
    await expect.poll(() => handled).toContain("lost on the way");
    finish.resolve();
    await worker.stop();
    expect(handled).toEqual(["in hand", "lost on the way"]);
    expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
  },
);

test("a request outlasts the restart of its server", async ({ box }) => {
  await box.addTopic("stock", "REQUEST");
  const first = await box.addServer();
  const asking = box.client(box.device.key, { server: first }).request("stock", "A-1", { wait: "1m" });
  const [request] = await box.backend.poll("stock", { wait: "1m" });

  await first.stop();
  await request.respond("7");
  await box.addServer({ grpcPort: Number(new URL(first.grpcUrl).port) });
  expect((await asking).text()).toBe("7");
});

test("a subscription that may not read ends, and says why", async ({ box }) => {
  const errors = [];
  const onError = (error) => errors.push(error.reason);
  await expect(box.device.subscribe("picks", () => {}, { onError }).ready).rejects.toMatchObject(
    refusal("WRONG_DIRECTION"),
  );

  const worker = box.backend.subscribe("picks", () => {}, { onError });
  await worker.ready;
  await box.admin.call("RevokeKey", { name: "erp" });
  await expect(worker.closed).rejects.toMatchObject(refusal("UNAUTHENTICATED"));
  expect(errors).toEqual(["WRONG_DIRECTION", "UNAUTHENTICATED"]);
});

test("closing sends what is queued, and ends polls; a signal ends one poll", async ({ box }) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const controller = new AbortController();
  const polls = [{ signal: controller.signal }, {}].map((options) =>
    box.device.poll("jobs", { wait: "5m", ...options }).catch(({ reason }) => reason),
  );
  await box.readers(2);
  controller.abort();
  expect(await polls[0]).toBe("CANCELLED");
  await box.readers(1);

  const queued = post(box, 600);
  await box.device.close();
  expect(await polls[1]).toBe("CANCELLED");
  expect(await queued).toHaveLength(600);
  await expect(box.device.post("picks", "")).rejects.toMatchObject({ reason: "CANCELLED" });
  await box.readers(0);
});

test("the services' calls take durations as the rest of the SDK does", async ({ box }) => {
  const settings = { lifetime: "24h", lease: 90_000, history: { seconds: 60n } };
  const update = (settings) => box.admin.admin.updateTopic({ topic: { name: "jobs", settings } });
  await box.addTopic("jobs", "TO_DEVICE");

  expect((await update(Object.freeze(settings))).topic.settings).toMatchObject({
    lifetime: { seconds: 86_400n },
    lease: { seconds: 90n },
    history: { seconds: 60n },
  });
  await expect(update({ lifetime: "24" })).rejects.toMatchObject(refusal("INVALID_ARGUMENT", '"24" is not a duration'));
});
