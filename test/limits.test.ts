import { fromJson } from "@bufbuild/protobuf";
import { describe, expect } from "vitest";
import { MessageService } from "../sdk/node.ts";
import { limits } from "../server/mailbox/limits.ts";
import { protocols, range, refusal, test, texts } from "./support/box.ts";
import { openStream } from "./support/stream.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "ANY").then(() => {}));

const seconds = (ms) => `${(ms / 1000).toFixed(3)}s`;
const post = (box, message) => box.backend.call("Post", { messages: [{ topic: "picks", ...message }] });
const poll = async (box, request) => {
  await post(box, {});
  return box.backend.call("Poll", { topics: ["picks"], ...request });
};
const subscribe = (box, request) =>
  openStream(box.generatedClient(box.backend.key), { topics: ["picks"], ...request }).then((stream) => stream.close());

const listen = (box, settings) =>
  box
    .addListener("hook", { topic: "picks", url: "http://127.0.0.1/", sending: false, ...settings })
    .then(() => box.admin.call("DeleteListener", { name: "hook" }));

/** Calls that use exactly `value` of a limit. */
const uses = {
  headersPerMessage: [
    (box, count) => post(box, { headers: Object.fromEntries(range(count).map((index) => [`h${index}`, "v"])) }),
  ],
  messageBytes: [
    (box, bytes) => post(box, { data: Buffer.alloc(bytes).toString("base64") }),
    (box, bytes) => post(box, { text: "\u0001".repeat(bytes) }),
    (box, bytes) => post(box, { headers: { é: "é" }, text: "x".repeat(bytes - 4) }),
    async (box, bytes) => {
      await box.backend.call("Request", { message: { topic: "picks", lifetime: "9s" }, wait: "0s" });
      const request = (await box.backend.poll("picks", { maxMessages: 9 })).find(({ isRequest }) => isRequest);
      return (request ?? (await box.backend.poll("picks", { maxMessages: 9 })).at(-1)).respond("x".repeat(bytes));
    },
  ],
  tagsPerMessage: [(box, count) => post(box, { tags: range(count).map(String) })],
  labelBytes: [
    ...["key", "type", "ref", "group", "record", "owner"].map(
      (field) => (box, bytes) => post(box, { [field]: "x".repeat(bytes) }),
    ),
    (box, bytes) => post(box, { tags: ["x".repeat(bytes)] }),
    (box, bytes) => post(box, { headers: { ["x".repeat(bytes)]: "" } }),
    ...["reader", "owner"].map((field) => (box, bytes) => poll(box, { [field]: "x".repeat(bytes) })),
  ],
  nameBytes: [
    (box, bytes) => box.addTopic(`é${"x".repeat(bytes - 2)}`, "ANY"),
    (box, bytes) => box.addEndpoint("x".repeat(bytes), "BACKEND"),
  ],
  batchItems: [
    (box, count) => box.backend.call("Post", { messages: range(count).map(() => ({ topic: "picks" })) }),
    (box, count) => listen(box, { batchSize: count }),
    (box, count) => poll(box, { maxMessages: count }),
    (box, count) => poll(box, { topics: range(count).map(() => "picks") }),
    (box, count) => box.backend.call("ListMessages", { pageSize: count }),
    async (box, count) =>
      box.backend.call("Ack", { receipts: new Array(count).fill((await poll(box, {})).deliveries[0].receipt) }),
  ],
  tagsPerSubscriptionList: [
    (box, count) =>
      box.device.call("SetSubscriptions", { subscriptions: [{ type: "t", tags: range(count).map(String) }] }),
  ],
  urlBytes: [(box, bytes) => listen(box, { url: "http://127.0.0.1/".padEnd(bytes, "x") })],
  requestsInFlight: [(box, count) => listen(box, { maxInFlight: count })],
  unackedMessages: [(box, count) => subscribe(box, { maxUnackedMessages: count })],
  unackedBytes: [(box, bytes) => subscribe(box, { maxUnackedBytes: bytes })],
  waitMs: [
    (box, ms) => poll(box, { wait: seconds(ms) }),
    ...["timeout", "batchWait"].map((field) => (box, ms) => listen(box, { [field]: seconds(ms) })),
  ],
  leaseMs: [
    (box, ms) => poll(box, { lease: seconds(ms) }),
    (box, ms) => box.updateTopic("picks", { lease: seconds(ms) }),
  ],
  delayMs: [(box, ms) => post(box, { delay: seconds(ms) })],
  lifetimeMs: [
    (box, ms) => post(box, { lifetime: seconds(ms) }),
    (box, ms) => box.updateTopic("picks", { history: seconds(ms) }),
  ],
};

/** Tested by name below, or with the topics, addressing, listeners, overload, monitoring and enrolment. */
const testedApart = [
  "topicsPerAccount",
  "routesPerAccount",
  "listenersPerAccount",
  "listenerResponseBytes",
  "recipientsPerPublication",
  "unknownCodesPerMinute",
  "keylessCallBytes",
  "callBytes",
  "fieldsPerCall",
  "replyBytes",
  "minHeartbeatMs",
  "minLeaseMs",
  "errorCharacters",
  "timelineEvents",
  "auditCharacters",
  ...["deviceCallsPerSecond", "backendCallsPerSecond", "streamsPerDevice", "connections"],
  ...["callsPerDevice", "callsPerBackend", "callsPerAccount", "callsPerServer"],
  ...["bytesPerEndpoint", "bytesPerAccount", "bytesPerServer"],
];

test("every limit has a test", () => {
  expect([...Object.keys(uses), ...testedApart].sort()).toEqual(Object.keys(limits).sort());
});

test.for(Object.keys(uses))("%s passes at its value, and is refused one above by name", async (name, { box }) => {
  for (const use of uses[name]) {
    await use(box, limits[name]);
    await expect(use(box, limits[name] + 1)).rejects.toThrow(`above the limit of ${limits[name]} (${name})`);
  }
});

test("a lease and a heartbeat last at least a second", async ({ box }) => {
  await poll(box, { lease: "1s" });
  await subscribe(box, { heartbeat: { seconds: 1n } });
  await expect(poll(box, { lease: "0.999s" })).rejects.toThrow("lease must be at least 1s");
  await expect(subscribe(box, { heartbeat: { nanos: 999e6 } })).rejects.toThrow("heartbeat must be at least 1s");
});

test("a call of 8 MiB passes, and one byte more is refused", async ({ box }) => {
  const send = (bytes) =>
    fetch(`${box.server.httpUrl}/messagebox.v1.MessageService/Post`, {
      method: "POST",
      headers: { authorization: `Bearer ${box.backend.key}`, "content-type": "application/json" },
      body: '{"messages":[{"topic":"picks"}]}'.padEnd(bytes),
    }).then((response) => response.json());

  expect(await send(limits.callBytes)).toHaveProperty("results");
  expect(await send(limits.callBytes + 1)).toMatchObject({ message: expect.stringContaining("8388608 (callBytes)") });
});

test("the fullest batch is within the limit of fields", async ({ box }) => {
  const headers = Object.fromEntries(range(10).map((index) => [`h${index}`, "v"]));
  const message = {
    topic: "picks",
    headers,
    tags: range(100).map(String),
    type: "t",
    ref: "r",
    delay: "1s",
    lifetime: "9s",
    text: "x",
  };
  const request = { messages: range(1000).map((key) => ({ ...message, key: String(key) })) };

  await box.backend.call("Post", request);
  const { results } = await box
    .generatedClient(box.backend.key)
    .post(fromJson(MessageService.method.post.input, request));
  expect(results.filter(({ duplicate }) => duplicate)).toHaveLength(1000);
});

test("a reply stays under gRPC's usual 4 MiB, and what does not fit stays ready", async ({ box }) => {
  await Promise.all(range(5).map(() => box.backend.post("picks", new Uint8Array(limits.messageBytes - 1))));

  const { deliveries } = await box
    .generatedClient(box.backend.key, { readMaxBytes: 4 << 20 })
    .poll({ topics: ["picks"], maxMessages: 1000 });
  expect(deliveries).toHaveLength(3);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 2, leased: 3 });
});

test("errors are cut short and timelines capped, so that a failing message cannot grow without end", async ({
  box,
}) => {
  await box.updateTopic("picks", { minBackoff: "0s" });
  const { id } = await box.backend.post("picks", "4711");
  for (const round of range(20)) {
    const [{ receipt }] = await box.backend.poll("picks");
    await box.backend.call("Release", { receipts: [receipt], error: `${round} `.padEnd(5000, "x") });
  }

  const { timeline } = await box.backend.getMessage(id);
  expect(timeline).toHaveLength(1 + limits.timelineEvents);
  expect(timeline.at(-1).error).toBe("19 ".padEnd(limits.errorCharacters, "x"));
});

describe.each(protocols)("over %s", (protocol) => {
  test("a bad item in a batch leaves the others stored", async ({ box }) => {
    const backend = box.client(box.backend.key, { protocol });
    const results = await Promise.allSettled([
      backend.post("picks", "first"),
      backend.post("nowhere", "unknown topic"),
      backend.post("picks", "too late", { delay: "400d" }),
      backend.post("picks", "not text", { headers: { count: 1 } }),
      backend.post("picks", new Uint8Array(limits.messageBytes + 1)),
      backend.post("picks", new Uint8Array(limits.callBytes + 1)),
      backend.post("picks", "last"),
    ]);

    const reasons = [
      undefined,
      "NOT_FOUND",
      "LIMIT_EXCEEDED",
      "INVALID_ARGUMENT",
      "LIMIT_EXCEEDED",
      "LIMIT_EXCEEDED",
      undefined,
    ];
    expect(results.map(({ reason }) => reason?.reason)).toEqual(reasons);
    expect(texts(await backend.poll("picks", { maxMessages: 9 }))).toEqual(["first", "last"]);
  });

  test("when every item is refused, each still learns its own reason, however long the batch", async ({ box }) => {
    const device = box.client(box.device.key, { protocol });
    for (const count of [2, 500]) {
      const results = await Promise.allSettled(
        range(count).map((index) => device.post(index % 2 ? "picks" : "nowhere", "")),
      );
      expect(results.map(({ reason }) => reason.reason)).toEqual(
        range(count).map((index) => (index % 2 ? "PERMISSION_DENIED" : "NOT_FOUND")),
      );
    }
  });
});

test("when every item is refused the call itself fails, with the results as details", async ({ box }) => {
  const messages = [{ topic: "nowhere" }, { topic: "picks", delay: "-1s" }];

  await expect(box.backend.call("Post", { messages })).rejects.toMatchObject({
    ...refusal("NOT_FOUND", '"nowhere"'),
    status: 404,
    details: [
      {},
      {
        debug: {
          results: [
            { error: { reason: "ERROR_REASON_NOT_FOUND" } },
            { error: { message: "delay must be at least 0s" } },
          ],
        },
      },
    ],
  });
});
