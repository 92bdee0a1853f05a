import { once } from "node:events";
import { expect } from "vitest";
import { feed } from "../sdk/node.ts";
import { deferred, range, refusal } from "./support/box.ts";
import { asyncStorage, test, untilStatus } from "./support/device.ts";

/** Handles one message while the link goes down, and closes with the answer unsent. */
async function finishOffline(rig, start, result) {
  const device = await rig.open();
  const subscription = start(device, () => rig.proxy.goOffline() ?? result);
  await subscription.ready;
  await untilStatus(device, { link: "offline", unsent: 1 });
  await device.close();
  rig.proxy.goOnline();
}

test.for([
  [{}, 2],
  [{ maxUnacked: 5 }, 5],
])(
  "with %j, a device that runs two holds %i, and stopping releases the rest with no failure",
  async ([options, leased], { box, rig }) => {
    await Promise.all(range(10).map((number) => box.backend.post("jobs", number)));
    const device = await rig.open();
    const [started, finish] = [[], deferred()];
    const subscription = device.subscribe("jobs", (job) => started.push(job.json()) && finish, {
      concurrency: 2,
      ...options,
    });
    await expect.poll(() => started).toHaveLength(2);
    await expect.poll(() => box.statsOf("jobs")).toMatchObject({ leased });

    const stopping = subscription.stop();
    finish.resolve();
    await stopping;
    expect(started).toHaveLength(2);
    expect(await box.statsOf("jobs")).toMatchObject({ ready: 8, leased: 0, lastHour: { acked: 2n, failed: 0n } });
  },
);

test("an ack made in a dead zone outlives a restart", async ({ box, rig, clock }) => {
  const { id } = await box.backend.post("jobs", "aisle 7");
  await finishOffline(rig, (device, handler) => device.subscribe("jobs", handler));
  clock.advance("1h");

  await (await rig.open()).syncOnce();
  expect(await box.admin.getMessage(id)).toMatchObject({ deliveries: 1 });
  expect(await box.stateOf(id)).toBe("ACKED");
});

test("a finished message that returns under a new lease is acked without running again", async ({
  box,
  rig,
  clock,
}) => {
  const { id } = await box.backend.post("jobs", "aisle 7");
  await finishOffline(rig, (device, handler) => device.subscribe("jobs", handler));
  clock.advance("1h");
  const [taken] = await (await box.addEndpoint("other", "DEVICE", { site: "lyon" })).poll("jobs");
  const between = await rig.open();
  expect(await between.syncOnce()).toMatchObject({ unsent: 0, parked: 0 });
  await between.close();
  await taken.release();

  const handled = [];
  (await rig.open()).subscribe("jobs", (job) => handled.push(job.text()));
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(handled).toEqual([]);
});

test("a response made in a dead zone is sent later, even under a new lease, and one past its deadline is parked", async ({
  box,
  rig,
  clock,
}) => {
  const ask = (lifetime) =>
    box.backend.request({ to: "scanner" }, "battery?", { wait: 0, lifetime }).catch(({ id }) => id);
  const respond = (device, responder) => device.respond(feed, responder);
  const id = await ask("1d");
  await finishOffline(rig, respond, "82 %");
  clock.advance("1h");
  await (await box.device.poll(feed))[0].release();
  const again = await rig.open();
  await again.syncOnce(feed, (request) => request.respond("asked twice"));
  await again.close();
  expect((await box.backend.getResponse(id)).text()).toBe("82 %");

  await ask("5m");
  await finishOffline(rig, respond, "17 %");
  clock.advance("1h");
  const late = await rig.open();
  await late.syncOnce();
  expect(await late.parked()).toMatchObject([{ reason: "EXPIRED", content: { body: "17 %" } }]);
});

test("a handler's signal fires when the server refuses to renew its lease", async ({ box, rig }) => {
  const { id } = await box.backend.post("jobs", "called off");
  const started = deferred();
  const handler = (job) => started.resolve({ signal: job.signal }) ?? once(job.signal, "abort");
  (await rig.open()).subscribe("jobs", handler, { lease: "15s" });
  const { signal } = await started;

  await box.device.byReceipt((await box.device.getMessage(id)).receipt).reject("called off");
  await expect.poll(() => signal.aborted).toBe(true);
  expect(signal.reason).toMatchObject(refusal("WRONG_STATE", "dead"));
});

test("a lease that runs out in a dead zone fires the signal, and giving up then counts no failure", async ({
  box,
  rig,
}) => {
  const { id } = await box.backend.post("jobs", "long job");
  const device = await rig.open();
  const reasons = [];
  async function handler({ signal }) {
    if (reasons.length > 0) return;
    rig.proxy.goOffline();
    if (!signal.aborted) await once(signal, "abort");
    reasons.push(signal.reason.reason);
    rig.reconnect(device);
    throw signal.reason;
  }
  device.subscribe("jobs", handler, { lease: "3s" });

  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(reasons).toEqual(["LEASE_LOST"]);
  expect(await box.admin.getMessage(id)).toMatchObject({ failures: 0 });
});

test("a delivery that a stalled link has held beyond its lease never reaches the handler", async ({
  liveBox,
  liveRig,
}) => {
  const device = await liveRig.open();
  const handled = [];
  await device.subscribe("jobs", (job) => handled.push(job.text()), { lease: "1s" }).ready;
  const resume = liveRig.proxy.stall();
  const { id } = await liveBox.backend.post("jobs", "stale", { lifetime: "1s" });
  await expect.poll(() => liveBox.stateOf(id)).toBe("EXPIRED");

  resume();
  await liveBox.backend.post("jobs", "fresh");
  await expect.poll(() => handled).toEqual(["fresh"]);
});

test("a message that returns while its handler is still at work is not run a second time", async ({
  box,
  rig,
  clock,
}) => {
  const { id } = await box.backend.post("jobs", "slow");
  const [handled, finish] = [[], deferred()];
  (await rig.open()).subscribe("jobs", (job) => handled.push(job.attempt) && finish);
  await expect.poll(() => handled).toEqual([1]);

  clock.advance("60s");
  await expect.poll(() => box.admin.getMessage(id)).toMatchObject({ deliveries: 2 });
  finish.resolve();
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(handled).toEqual([1]);
});

test("a throwing handler counts a failure, and with a full disk an ack goes straight to the server", async ({
  box,
  rig,
}) => {
  const storage = asyncStorage();
  const device = await rig.open({ storage });
  storage.isFull = true;
  const posted = [await box.backend.post("jobs", "bad"), await box.backend.post("jobs", "good")];
  device.subscribe("jobs", (job) => job.text() === "bad" && Promise.reject(new Error("no such aisle")));

  await expect.poll(() => Promise.all(posted.map(({ id }) => box.stateOf(id)))).toEqual(["DELAYED", "ACKED"]);
  await expect.poll(() => rig.errors).toMatchObject([{ message: "no such aisle" }]);
});

test("where a topic acks on read, the server has the ack before the handler starts", async ({ box, rig }) => {
  await box.updateTopic("jobs", { ackMode: "ACK_MODE_ON_READ" });
  const device = await rig.open();
  const states = [];
  const handler = async ({ id }) => states.push(await box.stateOf(id));
  await box.backend.post("jobs", "by poll");
  await device.syncOnce("jobs", handler);
  await box.backend.post("jobs", "by stream");
  device.subscribe("jobs", handler);

  await expect.poll(() => states).toEqual(["ACKED", "ACKED"]);
});

test("syncOnce leaves what its handler gives back for the next round", async ({ box, rig }) => {
  const { id } = await box.backend.post("jobs", "not now");
  const attempts = [];
  await (await rig.open()).syncOnce("jobs", (job) => attempts.push(job.attempt) && job.release());
  expect(attempts).toEqual([1]);
  expect(await box.stateOf(id)).toBe("READY");
});

test("a response that the server refuses for its size ends the request, where its handler would run again and again", async ({
  box,
  rig,
}) => {
  (await rig.open()).respond(feed, () => "x".repeat(1_200_000));
  await expect(box.backend.request({ to: "scanner" }, "photo?")).rejects.toMatchObject(
    refusal("REFUSED", "messageBytes"),
  );
});
