import { Webhook } from "standardwebhooks";
import { expect } from "vitest";
import { limits } from "../server/mailbox/limits.ts";
import { deferred, range, refusal, test } from "./support/box.ts";
import { startListener, statusOf } from "./support/listener.ts";

/** The topic `picks`, with the listener `hook` on a receiver of its own. */
async function listen(box, { answer, topic: topicSettings, ...settings } = {}) {
  const mock = await startListener(answer);
  await box.addTopic("picks", "TO_BACKEND", topicSettings);
  const { secret } = await box.addListener("hook", { topic: "picks", url: mock.url, ...settings });
  return Object.assign(mock, { secret });
}

const update = (box, change) => box.admin.call("UpdateListener", { listener: { name: "hook", ...change } });
const postAll = (box, count, options) =>
  Promise.all(range(count).map((number) => box.device.post("picks", String(number), options)));
const isDrained = (box) => expect.poll(() => box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });

/** Waits for a try that fails, and gives the time of the next. */
async function nextTry(box, clock) {
  let at;
  await expect
    .poll(async () => {
      at = Date.parse((await statusOf(box, "hook")).nextTryTime);
      return at;
    })
    .toBeGreaterThan(clock.now());
  return at;
}

test("a listener that fails for six days and then heals gets everything, in order, and every request verifies", async ({
  box,
  clock,
}) => {
  const topic = { ordering: "ORDERING_BY_GROUP", maxFailures: 2, maxDeliveries: 2 };
  const statuses = [500, 503, 404, 401];
  const mock = await listen(box, {
    topic,
    batchSize: 3,
    answer: () => ({ status: statuses[mock.requests.length % 4] }),
  });
  const bodies = [undefined, "", Uint8Array.from(range(256)), "🚜 ünïcödé"];
  const ids = [];

  for (const healsAt = clock.now() + 6 * 86_400_000; clock.now() < healsAt; ) {
    ids.push((await box.device.post("picks", bodies[ids.length % 4])).id);
    clock.advance(Math.max((await nextTry(box, clock)) - clock.now(), ids.length > 12 ? 4 * 3_600_000 : 0));
  }
  const retryAt = await nextTry(box, clock);
  expect(await statusOf(box, "hook")).toMatchObject({ state: "LISTENER_STATE_DOWN", backlog: ids.length });
  expect(await box.backend.getMessage(ids[0])).toMatchObject({ failures: 0, deliveries: ids.length + 1 });

  mock.answer = () => ({});
  clock.advance(retryAt - clock.now());
  await mock.hasAccepted(ids.length);
  expect(mock.accepted.map(({ id }) => id)).toEqual(ids);
  expect(mock.accepted.slice(0, 4).map(({ text, data }) => text ?? data)).toEqual([
    undefined,
    "",
    Buffer.from(bodies[2]).toString("base64"),
    bodies[3],
  ]);
  for (const { body, headers } of mock.requests)
    expect(new Webhook(mock.secret).verify(body, headers)).toHaveProperty("messages");
  expect(new Set(mock.requests.slice(0, 10).map(({ headers }) => headers["webhook-id"])).size).toBe(1);

  await expect
    .poll(() => statusOf(box, "hook"))
    .toMatchObject({ state: "LISTENER_STATE_SENDING", lastError: expect.stringContaining("answered") });
  const notices = await box.backend.poll("$notices", { maxMessages: 9 });
  expect(notices.map(({ type }) => type)).toEqual(["messagebox.listener_down", "messagebox.listener_up"]);
  expect(notices[0].json()).toMatchObject({
    listener: "hook",
    topic: "picks",
    error: expect.stringContaining("answered"),
  });
});

test("the back-off doubles up to five minutes, and a longer Retry-After is honoured, across a restart too", async ({
  box,
  clock,
}) => {
  const mock = await listen(box, { answer: () => ({ status: 503 }) });
  await postAll(box, 1);
  for (const failures of range(11)) {
    const waitMs = (await nextTry(box, clock)) - clock.now();
    const fullMs = Math.min(1000 * 2 ** failures, 300_000);
    expect(waitMs).toBeGreaterThanOrEqual(0.75 * fullMs);
    expect(waitMs).toBeLessThanOrEqual(fullMs);
    expect(mock.requests).toHaveLength(failures + 1);
    if (failures === 10) mock.answer = () => ({ status: 429, headers: { "retry-after": "7200" } });
    clock.advance(waitMs);
  }
  expect((await nextTry(box, clock)) - clock.now()).toBe(7_200_000);

  const first = box.server;
  box.admin = box.client(box.admin.key, { server: await box.addServer() });
  await first.stop();
  mock.answer = () => ({});
  clock.advance(7_199_000);
  await expect.poll(() => statusOf(box, "hook")).toMatchObject({ state: "LISTENER_STATE_DOWN" });
  expect(mock.requests).toHaveLength(12);
  clock.advance(1000);
  await mock.hasAccepted(1);
});

test("it starts with one request and adds one with each success, up to its cap, on however many servers", async ({
  box,
}) => {
  const gates = [];
  const mock = await listen(box, {
    batchSize: 2,
    maxInFlight: 3,
    sending: false,
    answer: () => gates[gates.push(deferred()) - 1],
  });
  await box.addServer();
  await postAll(box, 40);
  await update(box, { sending: true });

  await mock.hasRequests(1);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 2 });
  gates[0].resolve();
  await mock.hasRequests(3);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 4 });
  gates[1].resolve();
  await mock.hasRequests(5);
  gates[2].resolve();
  await mock.hasRequests(6);

  mock.answer = () => ({});
  for (const gate of gates) gate.resolve();
  await mock.hasAccepted(40);
  expect(mock.mostInFlight).toBe(3);
  expect(mock.texts().sort()).toEqual(range(40).map(String).sort());
});

test("a listener that hangs is timed out, and delays no other", async ({ box, clock }) => {
  const slow = await listen(box, { timeout: "5s", answer: () => deferred() });
  const quick = await startListener();
  await box.addListener("quick", { feed: "erp", url: quick.url });
  const { id } = await box.device.post("picks", "waits");
  await slow.hasRequests(1);

  await box.device.send("erp", "passes");
  await quick.hasAccepted(1);
  expect(quick.accepted).toMatchObject([{ feed: "erp", sender: "scanner", site: "lyon", text: "passes" }]);
  clock.advance("5s");
  await expect.poll(() => statusOf(box, "hook")).toMatchObject({ lastError: "the listener did not answer within 5s" });
  expect(await box.stateOf(id)).toBe("READY");
});

test("a batch leaves when it is full, or when its first message has waited long enough", async ({ box, clock }) => {
  const mock = await listen(box, { batchSize: 3, batchWait: "10s" });
  for (const body of ["1", "2", "3", "4"]) await box.device.post("picks", body);
  await mock.hasAccepted(3);
  await expect.poll(() => box.statsOf("picks")).toMatchObject({ leased: 1, ready: 0 });

  clock.advance("9s");
  await box.device.post("picks", "5");
  expect(mock.requests).toHaveLength(1);
  clock.advance("1s");
  await mock.hasAccepted(5);
  expect(mock.requests.map(({ messages }) => messages.length)).toEqual([3, 2]);
});

test("a batch leaves before a message of it expires, under a lease of its own whatever the mailbox's", async ({
  box,
  clock,
}) => {
  const gate = deferred();
  const topic = { ackMode: "ACK_MODE_ON_READ", lease: "1s" };
  const mock = await listen(box, { topic, batchWait: "60s", answer: () => gate });
  const [{ id }] = await postAll(box, 1, { lifetime: "10s" });
  await expect.poll(() => box.stateOf(id)).toBe("LEASED");
  clock.advance("9s");
  await mock.hasRequests(1);

  clock.advance("20s");
  expect(await box.stateOf(id)).toBe("LEASED");
  gate.resolve();
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
});

test("a listener marks single messages as irrelevant, refused, or worth another try", async ({ box, clock }) => {
  const mock = await listen(box, {
    answer: ({ messages: [, irrelevant, refused, busy] }) =>
      busy && {
        body: { irrelevant: [irrelevant.id], refused: [refused.id, { id: busy.id, error: "locked", retry: true }] },
      },
  });
  const ids = (await postAll(box, 4)).map(({ id }) => id);
  await expect.poll(() => Promise.all(ids.map(box.stateOf))).toEqual(["ACKED", "ACKED", "DEAD", "DELAYED"]);
  const lastEvent = async (id) => (await box.admin.call("GetMessage", { id })).timeline.at(-1);
  expect(await lastEvent(ids[1])).toMatchObject({ kind: "EVENT_KIND_IGNORED", endpoint: "listener/hook" });
  expect(await lastEvent(ids[3])).toMatchObject({ kind: "EVENT_KIND_FAILED", error: "locked" });

  clock.advance("1s");
  await mock.hasRequests(2);
  expect(mock.requests[1].messages).toMatchObject([{ id: ids[3], attempt: 2 }]);
});

test("on an ordered mailbox a refusal holds back what follows it in its group, and no other", async ({ box }) => {
  const answer = ({ messages }) => ({
    body: { refused: messages.filter(({ text, group }) => text === "1" && group === "a") },
  });
  const mock = await listen(box, { answer, topic: { ordering: "ORDERING_BY_GROUP" } });
  const posted = await Promise.all(["a", "b"].map((group) => postAll(box, 3, { group })));

  await expect
    .poll(() => Promise.all(posted.flat().map(({ id }) => box.stateOf(id))))
    .toEqual(["ACKED", "DEAD", "READY", "ACKED", "ACKED", "ACKED"]);
  mock.answer = () => ({});
  mock.accepted.length = 0;
  await box.backend.mailbox.redrive({ filter: { topics: ["picks"] } });
  await expect.poll(mock.texts).toEqual(["1", "2"]);
});

test.for([
  ["marks that name no message of the request", { body: { refused: [0] } }, "lists of message ids"],
  ["a response above the limit", { body: "x".repeat(limits.listenerResponseBytes + 1) }, "exceeded max size"],
  ["a redirect", { status: 307, headers: { location: "/elsewhere" } }, "redirects are not followed"],
])("%s is an outage, not an ack", async ([, reply, error], { box }) => {
  const mock = await listen(box, { answer: () => reply });
  const [{ id }] = await postAll(box, 1);

  await expect.poll(() => statusOf(box, "hook")).toMatchObject({ lastError: expect.stringContaining(error) });
  expect(await box.stateOf(id)).toBe("READY");
  expect(mock.requests).toMatchObject([{ url: "/hook" }]);

  mock.answer = () => ({ body: "x".repeat(limits.listenerResponseBytes) });
  await update(box, {});
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
});

test("a batch that is too large or cannot be processed is halved, until only the message at fault is dead", async ({
  box,
}) => {
  const answer = ({ messages }) => ({
    status: messages.length > 8 ? 413 : messages.some(({ text }) => text === "13") ? 422 : 204,
  });
  const mock = await listen(box, { answer });
  const posted = await postAll(box, 40);

  await isDrained(box);
  expect(mock.accepted).toHaveLength(39);
  expect(await box.statsOf("picks")).toMatchObject({ dead: 1 });
  expect(await box.stateOf(posted[13].id)).toBe("DEAD");
});

test("with sending off messages wait, and with capturing off a post says that it was not captured", async ({ box }) => {
  const mock = await listen(box);
  await update(box, { sending: false });
  const first = await box.device.post("picks", "waits", { key: "k" });
  await update(box, { capturing: false });

  await expect(box.device.post("picks", "lost")).rejects.toMatchObject(refusal("NOT_CAPTURED", '"picks"'));
  expect(await box.device.post("picks", "waits", { key: "k" })).toEqual({ ...first, duplicate: true });
  expect(await statusOf(box, "hook")).toMatchObject({ state: "LISTENER_STATE_OFF", backlog: 1 });
  expect(mock.requests).toEqual([]);
  await update(box, { sending: true });
  await expect.poll(mock.texts).toEqual(["waits"]);
});

test("several listeners for the same changes each have a feed, and their own switches", async ({ box }) => {
  const mocks = {};
  for (const name of ["web", "archive"]) {
    const endpoint = await box.addEndpoint(name, "BACKEND");
    await endpoint.endpoint.setSubscriptions({ subscriptions: [{ type: "saved" }] });
    mocks[name] = await startListener();
    await box.addListener(name, { feed: name, url: mocks[name].url });
  }
  await box.admin.call("RotateKey", { name: "web" });
  await box.backend.publish("saved", "both");
  await box.admin.call("UpdateListener", { listener: { name: "archive", capturing: false } });

  expect(await box.backend.publish("saved", "one")).toMatchObject({
    recipients: 1,
    unreached: [{ endpoint: "archive", reason: "NOT_CAPTURED" }],
  });
  await expect.poll(() => mocks.web.texts().sort()).toEqual(["both", "one"]);
  await expect.poll(mocks.archive.texts).toEqual(["both"]);
});

test("only a server that sends takes a listener on, and a paused topic sends nothing", async ({ box, clock }) => {
  const [first, quiet] = [box.server, await box.addServer({ sendToListeners: false })];
  box.admin = box.client(box.admin.key, { server: quiet });
  await first.stop();
  const mock = await listen(box, { topic: { paused: true } });
  await box.client(box.device.key, { server: quiet }).post("picks", "waits");
  clock.advance("1m");
  expect(await statusOf(box, "hook")).toMatchObject({ state: "LISTENER_STATE_NO_SERVER", backlog: 1 });

  await box.readers(1, await box.addServer());
  expect(await statusOf(box, "hook")).toMatchObject({ state: "LISTENER_STATE_SENDING", backlog: 1 });
  await box.updateTopic("picks", { paused: false });
  clock.advance("2s");
  await mock.hasAccepted(1);
});

test("after a rotation both secrets verify for a day, and no other call shows one", async ({ box, clock }) => {
  const mock = await listen(box);
  const { secret } = await box.admin.call("RotateListenerSecret", { name: "hook" });
  const verifiedBy = async (count) => {
    await postAll(box, 1);
    await mock.hasRequests(count);
    await isDrained(box);
    const { body, headers } = mock.requests.at(-1);
    const results = await Promise.allSettled(
      [mock.secret, secret].map(async (each) => new Webhook(each).verify(body, headers)),
    );
    return results.map(({ status }) => status === "fulfilled");
  };

  expect(await verifiedBy(1)).toEqual([true, true]);
  clock.advance("1d");
  expect(await verifiedBy(2)).toEqual([false, true]);
  expect(JSON.stringify([await box.admin.call("ListListeners"), box.logs])).not.toContain("whsec_");
});

test("a mailbox has one listener, of a kind that a back-end could read, and takes it along when it is deleted", async ({
  box,
}) => {
  const { url } = await listen(box);
  await box.addTopic("down", "TO_DEVICE");
  await box.addTopic("ask", "REQUEST");
  await box.addTopic("named", "ANY", { readers: ["erp"] });
  const refused = [
    [{ topic: "picks" }, "IN_USE", "its own feed"],
    [{ topic: "down" }, "WRONG_DIRECTION", "devices"],
    [{ topic: "ask" }, "WRONG_DIRECTION", "requests"],
    [{ topic: "named" }, "PERMISSION_DENIED", "names its readers"],
    [{ feed: "scanner" }, "PERMISSION_DENIED", "is a device"],
    [{}, "INVALID_ARGUMENT", "either a topic or a feed"],
    [{ feed: "erp", packager: "yaml" }, "INVALID_ARGUMENT", "json, xml, raw"],
    [{ feed: "erp", url: "" }, "INVALID_ARGUMENT", "url must look like"],
  ];
  for (const [listener, reason, text] of refused) {
    await expect(box.addListener("other", { url, ...listener })).rejects.toMatchObject(refusal(reason, text));
  }
  await expect(update(box, { feed: "erp" })).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "cannot be changed"));

  await box.addListener("alerts", { topic: "$notices", url });
  await box.admin.call("DeleteTopic", { name: "picks" });
  expect(await box.admin.call("ListListeners")).toMatchObject({
    listeners: [{ name: "alerts", packager: "json", batchSize: 100 }],
  });
  await box.readers(1);
});

test("an account has at most 1,000 listeners", async ({ box }) => {
  const { url } = await listen(box, { sending: false });
  const model = await box.database.listeners.findOne();
  await box.database.listeners.insertMany(
    range(limits.listenersPerAccount - 2).map((number) => ({
      ...model,
      _id: `${number}`,
      name: `${number}`,
      mailboxId: `${number}`,
    })),
  );
  box.admin = box.client(box.admin.key, { server: await box.addServer() });

  await box.addListener("last", { feed: "erp", url });
  await expect(box.addListener("more", { topic: "$notices", url })).rejects.toThrow(
    "limit of 1000 (listenersPerAccount)",
  );
});
