import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { feed } from "../sdk/node.ts";
import { deferred, range, refusal, texts } from "./support/box.ts";
import { asyncStorage, startApp, test, untilStatus } from "./support/device.ts";

const minuteMs = 60_000;
const dayMs = 24 * 60 * minuteMs;

test("one connection carries all mailboxes, and requests go both ways", async ({ box, rig }) => {
  await box.addTopic("stock", "REQUEST");
  box.backend.respond("stock", (request) => `7 of ${request.text()}`);
  const device = await rig.open();
  const handled = [];
  await device.respond([feed, "jobs"], (message) => handled.push(message.text()) && "82 %").ready;

  expect((await box.backend.request({ to: "scanner" }, "battery?")).text()).toBe("82 %");
  await box.backend.post("jobs", "aisle 7");
  await expect.poll(() => handled).toEqual(["battery?", "aisle 7"]);
  expect((await device.request("stock", "A-1")).text()).toBe("7 of A-1");
  expect(rig.proxy.count("Subscribe")).toBe(1);
  expect(() => device.subscribe(feed, () => {})).toThrow("reads this already");
  await expect(device.subscribe("picks", () => {}).ready).rejects.toMatchObject(refusal("WRONG_DIRECTION"));
});

test("a connection that goes silent is given up after two heartbeats, and the device catches up", async ({
  liveBox,
  liveRig,
}) => {
  const device = await liveRig.open({ heartbeat: "2s" });
  const [handled, outages] = [[], []];
  await device.subscribe("jobs", (job) => handled.push(job.text())).ready;
  const stopListening = device.onStatus(({ error }) => error && outages.push(error.message));

  liveRig.proxy.fallSilent();
  await liveBox.backend.post("jobs", "lost on the way");
  await expect.poll(() => outages).not.toEqual([]);
  stopListening();
  expect(Number(/no answer for (\d+) ms/.exec(outages[0])[1])).toBeLessThan(4100);
  await expect.poll(() => handled).toEqual(["lost on the way"]);
  await untilStatus(device, { link: "online", unsent: 0 });
});

test("wake gives up a dead connection without waiting for the heartbeat", async ({ box, rig }) => {
  const device = await rig.open({ heartbeat: "5m" });
  const handled = [];
  await device.subscribe("jobs", (job) => handled.push(job.text())).ready;
  rig.proxy.fallSilent();
  await box.backend.post("jobs", "sent to the old network");

  device.wake();
  await expect.poll(() => handled).toEqual(["sent to the old network"]);
});

test("behind a proxy that buffers, the device turns to long polling, and survives a lost reply", async ({
  liveBox,
  liveRig,
}) => {
  const { proxy } = liveRig;
  proxy.buffers = true;
  const { id } = await liveBox.backend.post("jobs", "stuck in the stream");
  const device = await liveRig.open({ heartbeat: "2s" });
  const handled = [];
  device.subscribe("jobs", (job) => handled.push(job.text()));
  await expect.poll(() => liveBox.stateOf(id)).toBe("ACKED");

  proxy.fallSilent();
  await liveBox.backend.post("jobs", "lost in a poll");
  proxy.cut();
  await expect.poll(() => handled).toEqual(["stuck in the stream", "lost in a poll"]);
  expect(proxy.count("Poll")).toBeGreaterThan(1);
});

test("syncOnce sends the queue, works through what waits, and does not wait for a network", async ({ box, rig }) => {
  await box.updateTopic("jobs", { ordering: "ORDERING_BY_GROUP" });
  await Promise.all(range(7).map((number) => box.backend.post("jobs", number)));
  rig.proxy.goOffline();
  const device = await rig.open();
  await device.post("picks", "queued");
  const handled = [];
  const sync = () => device.syncOnce("jobs", (job) => handled.push(job.json()), { concurrency: 3 });
  expect(await sync()).toMatchObject({ link: "offline", unsent: 1 });

  rig.proxy.goOnline();
  expect(await sync()).toMatchObject({ link: "online", unsent: 0 });
  expect(handled).toEqual(range(7));
  expect(await box.statsOf("jobs")).toMatchObject({ ready: 0, leased: 0 });
  expect(texts(await rig.arrivals())).toEqual(["queued"]);
  expect(rig.proxy.count("Subscribe")).toBe(0);

  const deadline = new AbortController();
  const resume = rig.proxy.stall();
  const syncing = device.syncOnce("jobs", () => {}, { signal: deadline.signal });
  deadline.abort();
  expect(await syncing).toMatchObject({ link: "online" });
  resume();
});

test("a date that is a day wrong, and jumps, changes neither order nor times nor handling", async ({
  box,
  rig,
  clock,
}) => {
  const options = { url: rig.proxy.url, key: box.device.key, folder: rig.folder };
  const first = await startApp({ ...options, dateWrongByMs: dayMs });
  await first.subscribe("jobs");
  const startedAt = clock.now();
  await first.setDateBy(dayMs);
  await box.backend.post("jobs", "after a jump");
  await expect.poll(first.handled).toEqual(["after a jump"]);
  await expect.poll(first.status).toMatchObject({ unsent: 0 });

  rig.proxy.goOffline();
  await first.post("picks", "1");
  await first.setDateBy(-4 * dayMs);
  await first.post("picks", "2");
  await first.kill();
  const second = await startApp({ ...options, dateWrongByMs: -9 * dayMs });
  await second.post("picks", "3");
  await second.setDateBy(30 * dayMs);
  rig.proxy.goOnline();
  await second.wake();
  await expect.poll(second.status).toEqual({ link: "online", unsent: 0, parked: 0 });

  const arrived = await rig.arrivals();
  expect(texts(arrived)).toEqual(["1", "2", "3"]);
  for (const { createTime } of arrived) expect(Math.abs(createTime - startedAt)).toBeLessThan(5 * minuteMs);
});

test("after timers froze for 30 minutes, what lay in the socket is not handled, and the rest is", async ({
  box,
  rig,
  clock,
}) => {
  const app = await startApp({ url: rig.proxy.url, key: box.device.key, folder: rig.folder });
  await app.subscribe("jobs");
  await app.freeze(30 * minuteMs);
  const stale = await box.backend.post("jobs", "expired by then", { lifetime: "10m" });
  const bytesBefore = rig.proxy.bytes.down;
  await box.backend.post("jobs", `still due${" ".repeat(1000)}`);
  await expect.poll(() => rig.proxy.bytes.down).toBeGreaterThan(bytesBefore + 1000);
  clock.advance("30m");
  expect(await box.stateOf(stale.id)).toBe("EXPIRED");

  app.thaw();
  await app.post("picks", "awake");
  await expect.poll(() => box.statsOf("jobs")).toMatchObject({ ready: 0, leased: 0 });
  await expect.poll(app.status).toEqual({ link: "online", unsent: 0, parked: 0 });
  expect((await app.handled()).map((text) => text.trim())).toEqual(["still due"]);
  expect(texts(await rig.arrivals())).toEqual(["awake"]);
});

test("at 50 kbit/s a 1 MiB message keeps its lease while it comes in, and is delivered once", async ({
  box,
  rig,
  clock,
}) => {
  const device = await rig.open({ heartbeat: "2s" });
  const arrived = deferred();
  const { id } = await box.backend.post("jobs", new Uint8Array(2 ** 20));
  rig.proxy.bitsPerSecond = 50_000;
  device.subscribe("jobs", arrived.resolve);

  const leaseEnd = async () => timestampMs((await box.admin.getMessage(id)).leaseEndTime);
  await expect.poll(() => box.stateOf(id)).toBe("LEASED");
  // The 168 seconds that it takes, on the server's clock.
  for (const _ of range(4)) {
    clock.advance("42s");
    await expect.poll(leaseEnd, { interval: 100 }).toBe(clock.now() + minuteMs);
  }
  rig.proxy.bitsPerSecond = Infinity;
  expect((await arrived).bytes()).toHaveLength(2 ** 20);
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(await box.admin.getMessage(id)).toMatchObject({ deliveries: 1, failures: 0 });
});

test("a message that takes longer than two heartbeats, and many small ones, go both ways, once each", async ({
  liveBox,
  liveRig,
}) => {
  const bodies = [new Uint8Array(2 ** 20), ...range(200).map(String)];
  const posted = await Promise.all(bodies.map((body) => liveBox.backend.post("jobs", body)));
  liveRig.proxy.bitsPerSecond = 2_000_000;
  const device = await liveRig.open({ storage: asyncStorage(), heartbeat: "2s" });
  const handled = [];
  device.subscribe("jobs", (job) => handled.push(job.id));
  await Promise.all(bodies.map((body) => device.post("picks", body)));

  await expect.poll(() => handled.toSorted()).toEqual(posted.map(({ id }) => id).sort());
  await untilStatus(device, { unsent: 0, parked: 0 });
  expect(texts(await liveRig.arrivals()).slice(1)).toEqual(bodies.slice(1));
});
