import { expect } from "vitest";
import { enroll, fileStorage, openDevice } from "../sdk/node.ts";
import { range, refusal, texts } from "./support/box.ts";
import { asyncStorage, enrollmentCode, startApp, test, untilStatus } from "./support/device.ts";

const hourMs = 3_600_000;

test("five scans in airplane mode outlive kill -9, and arrive once each, in order, with their time", async ({
  box,
  rig,
  clock,
}) => {
  const options = { url: rig.proxy.url, key: box.device.key, folder: rig.folder };
  const scans = ["A", "B", "C", "D", "E"];
  const first = await startApp(options);
  await expect.poll(first.status).toMatchObject({ link: "online" });
  rig.proxy.goOffline();
  for (const scan of scans) await first.post("picks", scan);
  await expect(startApp(options)).rejects.toThrow("IN_USE");
  await first.kill();

  const madeAt = clock.now();
  clock.advance(hourMs);
  const second = await startApp({ ...options, key: undefined, dateWrongByMs: hourMs });
  await expect.poll(second.status).toMatchObject({ link: "offline", unsent: 5, oldest: expect.any(String) });
  rig.proxy.goOnline();
  await second.wake();
  await expect.poll(second.status).toEqual({ link: "online", unsent: 0, parked: 0 });

  const arrived = await rig.arrivals();
  expect(texts(arrived)).toEqual(scans);
  expect(arrived[0].postTime.getTime()).toBe(madeAt + hourMs);
  expect(Math.abs(arrived[0].createTime - madeAt)).toBeLessThan(hourMs / 10);
});

test("while 500 drain, 20 more are posted and the link is cut twice: 520 arrive, once, in order", async ({ rig }) => {
  const { proxy } = rig;
  proxy.goOffline();
  const device = await rig.open();
  const queued = await Promise.all(range(500).map((number) => device.post("picks", number)));
  const late = [];
  proxy.losesReplyTo = (call) => {
    if (call !== "Post" || ![2, 4].includes(proxy.count("Post"))) return false;
    for (const _ of range(10)) late.push(device.post("picks", 500 + late.length));
    return true;
  };

  rig.reconnect(device);
  const accepted = await Promise.all(queued.map(({ accepted }) => accepted));
  accepted.push(...(await Promise.all(late.map(async (each) => (await each).accepted))));

  const arrived = await rig.arrivals();
  expect(arrived.map((message) => message.json())).toEqual(range(520));
  expect(accepted).toEqual(arrived.map(({ id }) => ({ id, duplicate: false })));
  expect(proxy.count("Post")).toBeLessThan(20);
});

const page = "<!doctype html><title>Hotel Wi-Fi</title><h1>Please log in</h1>";
const reply = (status, headers, body = "") =>
  `HTTP/1.1 ${status}\r\n${headers.map((line) => `${line}\r\n`).join("")}Content-Length: ${body.length}\r\nConnection: close\r\n\r\n${body}`;
const grpcWeb = "Content-Type: application/grpc-web+proto";

test("whatever a captive portal answers, nothing leaves the queue or is parked", async ({ rig }) => {
  const { proxy } = rig;
  const portals = {
    "HTML 200": reply("200 OK", ["Content-Type: text/html"], page),
    "empty 200": reply("200 OK", []),
    redirect: reply("302 Found", [`Location: ${proxy.url}/login`]),
    "HTML 403": reply("403 Forbidden", ["Content-Type: text/html"], page),
    "HTML 401": reply("401 Unauthorized", ["Content-Type: text/html"], page),
    "empty 200 of the right type": reply("200 OK", [grpcWeb, "grpc-status: 0"]),
    "a gateway's own refusal": reply("200 OK", [grpcWeb, "grpc-status: 3"]),
  };
  const device = await rig.open();

  for (const [name, portal] of Object.entries(portals)) {
    await device.syncOnce();
    proxy.portal = portal;
    const postsBefore = proxy.count("Post");
    const { accepted } = await device.post("picks", name);
    await untilStatus(device, { link: "offline" });
    expect(proxy.count("Post"), name).toBeGreaterThan(postsBefore);
    expect(await device.syncOnce(), name).toMatchObject({ link: "offline", unsent: 1, parked: 0 });
    proxy.portal = undefined;
    device.wake();
    await accepted;
  }
  expect(texts(await rig.arrivals())).toEqual(Object.keys(portals));
  expect(rig.errors).toEqual([]);
});

test("a refused entry is parked with its reason, blocks nothing, and can be resent or discarded", async ({
  box,
  rig,
}) => {
  let device = await rig.open();
  const [lost, wrong, fine] = await Promise.all([
    device.post("counts", { left: 3 }, { headers: { aisle: "7" } }),
    device.post("jobs", "wrong way"),
    device.post("picks", "fine"),
  ]);
  await expect(lost.accepted).rejects.toMatchObject(refusal("NOT_FOUND", "counts"));
  await Promise.allSettled([wrong.accepted, fine.accepted]);
  await device.close();

  device = await rig.open();
  expect(device.status).toMatchObject({ unsent: 0, parked: 2 });
  expect(await device.parked()).toMatchObject([
    { id: lost.id, reason: "NOT_FOUND", destination: "counts", content: { body: '{"left":3}' } },
    { id: wrong.id, reason: "WRONG_DIRECTION" },
  ]);
  expect(await device.parked({ limit: 1, after: lost.id })).toMatchObject([{ id: wrong.id }]);

  await box.addTopic("counts", "TO_BACKEND");
  const resends = await Promise.allSettled([device.resend(lost.id), device.discard(wrong.id)]);
  await resends[0].value.accepted;
  expect(await rig.arrivals("counts")).toMatchObject([{ headers: { aisle: "7" } }]);
  expect(texts(await rig.arrivals())).toEqual(["fine"]);
  expect(device.status).toMatchObject({ unsent: 0, parked: 0 });
  await expect(device.resend(lost.id)).rejects.toMatchObject(refusal("NOT_FOUND"));
});

test("a full mailbox holds up its own entries, in order, and no others", async ({ box, rig }) => {
  await box.updateTopic("picks", { maxDepth: 1 });
  const device = await rig.open();
  const picks = await Promise.all(["1", "2", "3"].map((text) => device.post("picks", text)));
  const others = [await device.post({ to: "erp" }, "direct"), await device.post({ publish: true }, "", { type: "t" })];

  expect(await Promise.all(others.map(({ accepted }) => accepted))).toMatchObject([
    { recipients: 1 },
    { recipients: 0 },
  ]);
  await picks[0].accepted;
  expect(device.status).toMatchObject({ link: "online", unsent: 2, parked: 0 });
  await box.updateTopic("picks", { maxDepth: 10 });
  device.wake();
  await picks[2].accepted;
  expect(texts(await rig.arrivals())).toEqual(["1", "2", "3"]);
});

test("a queue at its limit fails the new post, and evicts nothing", async ({ rig }) => {
  rig.proxy.goOffline();
  const device = await rig.open({ maxEntries: 3, maxBytes: 10_000 });
  await expect(device.post("picks", "x".repeat(10_000))).rejects.toMatchObject(refusal("STORAGE_FULL", "maxBytes"));
  await expect(device.post("picks", new Uint8Array(2 ** 21))).rejects.toMatchObject(refusal("LIMIT_EXCEEDED"));
  const posts = await Promise.allSettled(range(4).map((number) => device.post("picks", number)));
  expect(posts[3].reason).toMatchObject(refusal("STORAGE_FULL", "maxEntries"));

  rig.reconnect(device);
  await untilStatus(device, { unsent: 0 });
  expect(texts(await rig.arrivals())).toEqual(["0", "1", "2"]);
});

test("a full disk fails the new post, and still drains", async ({ rig }) => {
  rig.proxy.goOffline();
  const storage = asyncStorage();
  const device = await rig.open({ storage });
  const { accepted } = await device.post("picks", "in time");
  storage.isFull = true;
  await expect(device.post("picks", "too late")).rejects.toMatchObject(refusal("STORAGE_FULL"));

  rig.reconnect(device);
  await accepted;
  expect(texts(await rig.arrivals())).toEqual(["in time"]);
});

test.for([false, true])(
  "an entry of unknown outcome beyond the history is parked, not doubled (disk full: %s)",
  async (isFull, { box, rig, clock }) => {
    const { proxy } = rig;
    await box.updateTopic("picks", { history: "3600s" });
    const storage = asyncStorage();
    proxy.goOffline();
    let device = await rig.open({ storage });
    const { id } = await device.post("picks", "in doubt");
    storage.isFull = isFull;
    proxy.losesReplyTo = (call) => {
      proxy.isOffline ||= call === "Post";
      return proxy.isOffline;
    };
    rig.reconnect(device);
    await expect.poll(async () => (await box.statsOf("picks")).ready).toBe(1);
    await untilStatus(device, { link: "offline" });
    await device.close();
    storage.isFull = false;
    expect(texts(await rig.arrivals())).toEqual(["in doubt"]);

    clock.advance("2h");
    // As the TTL index does in its own time.
    await box.database.segments.deleteMany({});
    proxy.losesReplyTo = () => false;
    device = await rig.open({ storage });
    rig.reconnect(device);
    await untilStatus(device, { unsent: 0, parked: 1 });
    expect(await device.parked()).toMatchObject([{ id, reason: "OUTCOME_UNKNOWN" }]);
    expect(await rig.arrivals()).toEqual([]);

    await (await device.resend(id)).accepted;
    expect(texts(await rig.arrivals())).toEqual(["in doubt"]);
  },
);

test("entries that waited longer than the history without leaving the device are sent", async ({ rig, clock }) => {
  const device = await rig.open();
  await device.syncOnce();
  rig.proxy.goOffline();
  await device.syncOnce();
  const { accepted } = await device.post("picks", "a month old");
  await device.syncOnce();

  clock.advance("30d");
  rig.reconnect(device);
  await accepted;
  expect(texts(await rig.arrivals())).toEqual(["a month old"]);
});

test("a long queue is read a batch at a time", async ({ rig }) => {
  rig.proxy.goOffline();
  const storage = asyncStorage();
  const earlier = await rig.open({ storage });
  await Promise.all(range(60).map(() => earlier.post("picks", new Uint8Array(20_000))));
  await earlier.close();

  const inMemory = new Set();
  let most = 0;
  const watched = {
    ...storage,
    getItem(key) {
      if (key.includes(".posts.")) most = Math.max(most, inMemory.add(key).size);
      return storage.getItem(key);
    },
    removeItem: (key) => storage.removeItem(key).then(() => inMemory.delete(key)),
  };
  rig.proxy.goOnline();
  await untilStatus(await rig.open({ storage: watched }), { unsent: 0 });
  expect(most).toBe(3);
});

test("a storage of the first format opens whole, a damaged entry is parked, and a newer format is refused", async ({
  box,
  rig,
}) => {
  const key = "mbx_a-key-that-release-one-has-stored-here";
  await enroll({ url: box.server.grpcUrl, code: await enrollmentCode(box), name: "veteran", key });
  // Devices in the field hold items like these, so no later release may need them changed.
  const identity = { format: 1, reader: "r", key, name: "veteran", endpoints: [] };
  const made = '"made":{"wall":1767225600000,"tick":5,"run":"r"}';
  const items = {
    "the app's own": "kept",
    "messagebox.identity": JSON.stringify(identity),
    "messagebox.tries": '{"times":{}}',
    "messagebox.posts.17o7pon.1.90.1767225600000.00mjuohs00a": `{"post":"CgVwaWNrcxoDb2xkKgJrMQ==",${made}}`,
    "messagebox.posts.17o7pon.1.9.1767225600000.00mjuohs01a": '{"post":"',
    "messagebox.parked.17o7pon.1.90.1767225600000.00mjuohs02a": `{"post":"CgVwaWNrcxoDb2xkKgJrMg==",${made},"refusal":{"reason":"NO_ROUTE","message":"no"}}`,
  };
  const job = await box.backend.post("jobs", "finished");
  const [{ receipt }] = await box.client(key).poll("jobs");
  const ack = Buffer.concat([Buffer.of(10, receipt.length), Buffer.from(receipt)]).toString("base64");
  items[`messagebox.answers.17o7pon.1.99.1767225600000.${job.id}`] = `{"answer":"${ack}"}`;
  const storage = asyncStorage(new Map(Object.entries(items)));

  const device = await rig.open({ storage, key: undefined });
  expect(await device.syncOnce()).toMatchObject({ unsent: 0, parked: 2 });
  expect(texts(await rig.arrivals())).toEqual(["old"]);
  expect(await box.stateOf(job.id)).toBe("ACKED");
  expect(await device.parked()).toMatchObject([
    refusal("STORAGE_FAILED", "damaged"),
    { reason: "NO_ROUTE", content: { body: "old" } },
  ]);
  await device.close();

  storage.items.set("messagebox.identity", JSON.stringify({ ...identity, format: 2 }));
  const before = new Map(storage.items);
  await expect(rig.open({ storage })).rejects.toMatchObject(refusal("UNSUPPORTED", "format 2"));
  expect(storage.items).toEqual(before);
  expect(before.get("the app's own")).toBe("kept");
});

test("closing keeps what is unsent, and mistakes in the options are named", async ({ rig }) => {
  rig.proxy.goOffline();
  const device = await rig.open();
  const posting = device.post("picks", "kept");
  await device.close();
  await expect((await posting).accepted).rejects.toMatchObject(refusal("CANCELLED"));
  await expect(device.post("picks", "")).rejects.toMatchObject(refusal("CANCELLED"));

  const storage = asyncStorage();
  await expect(rig.open({ url: "localhost" })).rejects.toThrow("url must look like");
  await expect(rig.open({ heartbeat: 10 })).rejects.toThrow("heartbeat must be");
  await expect(openDevice({ url: rig.proxy.url })).rejects.toThrow("storage is missing");
  await expect(openDevice({ url: rig.proxy.url, storage })).rejects.toThrow("give an enrollmentCode or a key");
  expect((await rig.open({ storage: fileStorage(rig.folder) })).status.unsent).toBe(1);
});

test("an entry that cannot be read holds up its own lane only, until it is discarded", async ({ box, rig }) => {
  rig.proxy.goOffline();
  const storage = asyncStorage();
  const device = await rig.open({ storage });
  const { id } = await device.post("picks", "unreadable");
  const { getItem } = storage;
  storage.getItem = (key) => (key.endsWith(id) ? Promise.reject(new Error("EIO")) : getItem(key));
  const [behind, beside] = [await device.post("picks", "behind"), await device.post({ to: "erp" }, "beside")];

  rig.reconnect(device);
  await beside.accepted;
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0 });
  expect(rig.errors).toContainEqual(expect.objectContaining(refusal("STORAGE_FAILED", id)));
  await device.discard(id);
  device.wake();
  await behind.accepted;
});
