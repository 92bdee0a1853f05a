import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { feed, MessageState } from "../sdk/node.ts";
import { collect, deferred, range, refusal, test, texts } from "./support/box.ts";
import { bodies, openStream } from "./support/stream.ts";

const send = async (box, text, options) => (await box.backend.send("scanner", text, options)).id;

test("a feed is listed without bodies, fetched and deleted by one filter", async ({ box, clock }) => {
  const other = await box.addEndpoint("crm", "BACKEND");
  const ids = [await send(box, "a", { headers: { job: "1" } }), (await other.send("scanner", "b")).id];
  clock.advance("1h");
  ids.push(await send(box, "c"), await send(box, "d"));
  const since = timestampFromMs(clock.now());
  const listed = async (filter) =>
    (
      await collect(
        box.device.listMessages({ feed: true, states: [MessageState.READY, MessageState.LEASED], ...filter }),
      )
    ).map(({ message }) => message);

  expect(await listed({ senders: ["erp"], endTime: since })).toMatchObject([
    { id: ids[0], headers: { job: "1" }, body: undefined },
  ]);
  expect(texts(await collect(box.device.fetch({ senders: ["crm"] })))).toEqual(["b"]);
  expect(texts(await collect(box.device.fetch({ ids: [ids[0]] })))).toEqual(["a"]);
  expect(
    await box.device.mailbox.deleteMessages({ filter: { feed: true, startTime: since, ids: [ids[0], ids[2]] } }),
  ).toMatchObject({ deleted: 1 });
  expect((await listed({})).map(({ id }) => id)).toEqual([ids[0], ids[1], ids[3]]);

  await expect(box.device.mailbox.deleteMessages({ filter: { feed: true } })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "`all`"),
  );
  expect(await box.device.mailbox.deleteMessages({ filter: { feed: true }, all: true })).toMatchObject({ deleted: 3 });
});

test("a fetched message stays until it is confirmed, which is repeatable and answers per id", async ({
  box,
  clock,
}) => {
  const ids = [await send(box, "a"), await send(box, "b")];
  const foreign = (await box.device.send("erp", "not its own")).id;
  for (const _ of range(2)) expect(texts(await collect(box.device.fetch()))).toEqual(["a", "b"]);
  clock.advance("1d");
  expect(texts(await collect(box.device.fetch()))).toEqual(["a", "b"]);
  await expect(box.backend.mailbox.cancelMessages({ ids })).rejects.toMatchObject(refusal("TOO_LATE"));

  for (const _ of range(2)) {
    const { results } = await box.device.call("Confirm", { ids: [ids[0], "nonsense", foreign] });
    expect(results.map(({ error }) => error?.reason.slice(13))).toEqual([
      undefined,
      "INVALID_ARGUMENT",
      "PERMISSION_DENIED",
    ]);
  }
  expect(texts(await collect(box.device.fetch()))).toEqual(["b"]);
  expect(await box.backend.getMessage(ids[0])).toMatchObject({ state: MessageState.ACKED });
});

test("a device that reconnects, under any reader id and through any server, gets its unconfirmed messages at once", async ({
  box,
}) => {
  await Promise.all(["a", "b"].map((text) => send(box, text)));
  const old = await openStream(box.generatedClient(box.device.key), { feed: true, reader: "before the restart" });
  const [first, second] = await old.take(2);
  await box.device.byReceipt(first.receipt).ack();

  const fresh = await openStream(box.generatedClient(box.device.key, { server: await box.addServer() }), {
    feed: true,
  });
  await send(box, "c");
  expect(await fresh.take(2)).toMatchObject([{ receipt: second.receipt }, { message: { body: { value: "c" } } }]);
  expect(await old.ending()).toMatchObject({ deliveries: [] });
  expect(texts(await box.device.poll(feed, { resume: true, maxMessages: 9 }))).toEqual(["b", "c"]);
});

test("the instances of a back-end compete for its feed, beside its topics", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const open = (request) =>
    openStream(box.generatedClient(box.backend.key), { feed: true, maxUnackedMessages: 1, ...request });
  const first = await open();
  await box.device.send("erp", "one");
  expect(bodies(await first.take(1))).toEqual(["one"]);

  const second = await open({ topics: ["picks"], maxUnackedMessages: 2 });
  await Promise.all([box.device.send("erp", "two"), box.device.post("picks", "three")]);
  expect(bodies(await second.take(2)).sort()).toEqual(["three", "two"]);
});

test("feeds take the account's settings and then their own, also while a stream is open", async ({ box, clock }) => {
  const settings = async () => (await box.admin.call("GetEndpoint", { name: "scanner" })).endpoint.feedSettings;
  expect(await settings()).toMatchObject({ lifetime: "2419200s", keepExpiredBodies: false });
  const stream = await openStream(box.generatedClient(box.device.key), { feed: true });
  await box.admin.call("UpdateAccount", { account: { feedSettings: { paused: true, lifetime: "60s" } } });
  await box.updateFeed("scanner", { lifetime: "120s" });
  expect(await settings()).toMatchObject({ lifetime: "120s", paused: true });

  const id = await send(box, "waits");
  clock.advance("61s");
  expect(await box.stateOf(id)).toBe("READY");
  await box.admin.call("UpdateAccount", { account: {}, updateMask: "feedSettings.paused" });
  expect(bodies(await stream.take(1))).toEqual(["waits"]);
  await expect(box.updateFeed("scanner", { readers: ["erp"] })).rejects.toThrow("no readers");
});

test("owners, retries, redrive and stats work on a feed as on a topic", async ({ box, clock }) => {
  await box.updateFeed("scanner", { maxFailures: 1 });
  await Promise.all([send(box, "fails"), send(box, "held"), send(box, "later", { delay: "1h", ref: "order:1" })]);
  await (await box.device.poll(feed))[0].release({ error: "no" });
  await box.device.poll(feed, { owner: "night shift", hold: true });
  const feeds = ["scanner"];

  expect((await box.admin.call("ListOwners")).owners).toEqual([{ owner: "night shift", endpoint: "scanner", feeds }]);
  expect((await box.device.mailbox.getStats({ feed: true })).mailboxes).toMatchObject([
    { feed: "scanner", dead: 1, leased: 1, delayed: 1 },
  ]);
  expect(await collect(box.admin.listMessages({ states: [MessageState.DEAD] }))).toMatchObject([
    { message: { feed: "scanner" } },
  ]);
  expect(await collect(box.backend.listMessages({ ref: "order:1" }))).toMatchObject([{ state: MessageState.DELAYED }]);
  expect(await box.admin.call("Redrive", { filter: { feeds } })).toEqual({ redriven: 1 });
  expect(await box.admin.call("ExtendLifetime", { filter: { feeds }, lifetime: "8640000s" })).toEqual({ extended: 3 });
  clock.advance("99d");
  expect(texts(await box.device.poll(feed, { maxMessages: 9 }))).toEqual(["fails", "later"]);
});

test("a device is asked through its feed, with a topic's outcomes, and can answer when it returns", async ({
  box,
  clock,
}) => {
  const ask = (text, options) => box.backend.request({ to: "scanner" }, text, options).catch((error) => error);
  const [missed, pending] = [
    await ask("missed", { wait: 0, lifetime: "1h" }),
    await ask("battery?", { wait: 0, lifetime: "2d" }),
  ];
  expect(pending.reason).toBe("PENDING");
  clock.advance("1d");

  box.device.respond(feed, (request) => (request.text() === "battery?" ? "81%" : request.refuse("unknown question")));
  expect((await box.backend.getResponse(pending.id, { wait: "1m" })).text()).toBe("81%");
  await expect(box.backend.getResponse(missed.id)).rejects.toMatchObject({ reason: "NOT_PICKED_UP" });
  expect(await ask("weather?")).toMatchObject({ reason: "REFUSED", message: "unknown question" });
});

test("a returning device is told once how many messages expired while it was away", async ({ box, clock }) => {
  await Promise.all(range(3).map(() => send(box, "")));
  clock.advance("100d");
  expect(await box.device.call("Poll", { feed: true, wait: "300s" })).toEqual({ expiredWhileAway: 3 });
  expect(await box.device.call("Poll", { feed: true })).toEqual({});

  await send(box, "");
  clock.advance("28d");
  const told = deferred();
  box.device.subscribe(feed, () => {}, { onExpired: told.resolve });
  expect(await told).toBe(1);
});

test("confirming and deleting by filter leave alone what is delayed or being handled", async ({ box }) => {
  const [, , later] = [
    await send(box, "in hand"),
    await send(box, "unread"),
    await send(box, "later", { delay: "1d" }),
  ];
  const [inHand] = await box.device.poll(feed);

  await expect(box.device.endpoint.confirm({ ids: [later] })).rejects.toMatchObject(refusal("WRONG_STATE", "delayed"));
  expect(await box.device.mailbox.deleteMessages({ filter: { feed: true, senders: ["erp"] } })).toMatchObject({
    deleted: 2,
  });
  await inHand.ack();
});

test("where a feed acks on read, a message is fetched at most once, and a request waits for its response", async ({
  box,
  clock,
}) => {
  await box.updateFeed("scanner", { ackMode: "ACK_MODE_ON_READ" });
  await send(box, "once");
  await box.backend.request({ to: "scanner" }, "asked", { wait: 0, lifetime: "1d" }).catch(() => {});

  expect(await collect(box.device.fetch())).toMatchObject([
    { body: "once", receipt: "", isRequest: false },
    { body: "asked", isRequest: true },
  ]);
  clock.advance("1h");
  expect(texts(await collect(box.device.fetch()))).toEqual(["asked"]);
});
