import { expect } from "vitest";
import { feed } from "../sdk/node.ts";
import { deferred, refusal, texts } from "./support/box.ts";
import { asyncStorage, enrollmentCode, test, untilStatus } from "./support/device.ts";

test("a device enrols once, through a lost reply, and from then on opens offline", async ({ box, rig }) => {
  const { proxy } = rig;
  const options = { key: undefined, name: "tc52", enrollmentCode: await enrollmentCode(box), appVersion: "1.2" };
  await expect(rig.open({ ...options, enrollmentCode: "WRONG" })).rejects.toMatchObject(refusal("PERMISSION_DENIED"));
  proxy.repliesToLose = 1;
  await (await rig.open(options)).close();
  const enrollments = proxy.count("Enroll");

  proxy.goOffline();
  const device = await rig.open({ ...options, enrollmentCode: await enrollmentCode(box) });
  const { accepted } = await device.post("picks", "4711");
  rig.reconnect(device);
  await accepted;
  expect(device.name).toBe("tc52");
  expect(await rig.arrivals()).toMatchObject([{ sender: "tc52", site: "lyon" }]);
  expect(proxy.count("Enroll")).toBe(enrollments);

  await device.endpoint.setSubscriptions({ subscriptions: [{ type: "price" }] });
  expect(await box.backend.publish("price", "")).toMatchObject({ recipients: 1 });
});

test.for(["in place", "at the next start"])(
  "a revoked device stops, says why and keeps its queue, which goes out once it is enrolled again %s",
  async (how, { box, rig }) => {
    let device = await rig.open();
    const handled = [];
    const subscribe = () => device.subscribe(feed, (message) => handled.push(message.text())).ready;
    await subscribe();
    await box.admin.call("RevokeKey", { name: "scanner" });
    await untilStatus(device, { link: "revoked", error: refusal("UNAUTHENTICATED", "revoked") });

    // Were it still trying, each of these would set off a call.
    const calls = rig.proxy.calls.length;
    for (const text of ["1", "2", "3"]) await device.post("picks", text);
    await box.backend.send("scanner", "welcome back");
    const code = await enrollmentCode(box, { endpoint: "scanner" });
    expect(rig.proxy.calls).toHaveLength(calls);
    expect(device.status).toMatchObject({ link: "revoked", unsent: 3, parked: 0 });

    if (how === "in place") {
      await device.enroll(code);
    } else {
      await device.close();
      device = await rig.open({ enrollmentCode: code });
      await subscribe();
    }
    await expect.poll(() => handled).toEqual(["welcome back"]);
    await untilStatus(device, { link: "online", unsent: 0, parked: 0 });
    expect(texts(await rig.arrivals())).toEqual(["1", "2", "3"]);
    expect(rig.errors).toEqual([]);
  },
);

test("a key that was disabled works again after wake", async ({ box, rig }) => {
  await box.admin.call("DisableKey", { name: "scanner" });
  const device = await rig.open();
  const { accepted } = await device.post("picks", "waited");
  await untilStatus(device, { link: "revoked", error: refusal("UNAUTHENTICATED", "disabled") });

  await box.admin.call("EnableKey", { name: "scanner" });
  device.wake();
  await accepted;
});

test("entries go out only under the endpoint that made them, with whichever of its keys", async ({ box, rig }) => {
  const first = await rig.open();
  await first.syncOnce();
  rig.proxy.goOffline();
  const { id } = await first.post("picks", "the scanner's");
  await first.close();
  rig.proxy.goOnline();

  const rival = await box.addAccount("rival");
  await box.addTopic("picks", "TO_BACKEND", {}, rival);
  const namesake = await box.addEndpoint("scanner", "DEVICE", { site: "lyon" }, rival);
  const second = await rig.open({ key: namesake.key });
  await (await second.post("picks", "a namesake's")).accepted;
  expect(await second.parked()).toEqual([{ id, time: expect.any(Date), ...refusal("OTHER_IDENTITY") }]);
  await expect(second.resend(id)).rejects.toMatchObject(refusal("OTHER_IDENTITY"));
  await second.close();
  expect((await rival.mailbox.getStats({ topics: ["picks"] })).mailboxes).toMatchObject([{ ready: 1 }]);

  const third = await rig.open({ key: (await box.admin.call("RotateKey", { name: "scanner" })).key });
  expect(await third.syncOnce()).toMatchObject({ unsent: 0, parked: 0 });
  expect(await rig.arrivals()).toMatchObject([{ sender: "scanner", body: "the scanner's" }]);
});

test("a post is not sent under a key that an enrolment has brought while it was being read", async ({ box, rig }) => {
  const globex = await box.addAccount("globex");
  await box.addTopic("picks", "TO_BACKEND", {}, globex);
  const { code } = await globex.call("CreateEnrollmentCode", { enrollmentCode: { site: "lyon" } });
  const [storage, isReading, mayRead] = [asyncStorage(), deferred(), deferred()];
  const { getItem } = storage;
  storage.getItem = (key) =>
    key.includes(".posts.") ? (isReading.resolve() ?? mayRead.then(() => getItem(key))) : getItem(key);
  const device = await rig.open({ storage, name: "scanner" });
  await device.post("picks", "acme's");

  await isReading;
  await device.enroll(code);
  mayRead.resolve();
  expect(await device.syncOnce()).toMatchObject({ unsent: 0, parked: 1 });
  expect(await globex.poll("picks")).toEqual([]);
});

test("what was queued under a key that the server never confirmed goes out only if the app resends it", async ({
  box,
  rig,
}) => {
  rig.proxy.goOffline();
  const device = await rig.open({ name: "scanner" });
  const { id } = await device.post("picks", "early");
  await box.admin.call("RevokeKey", { name: "scanner" });
  rig.proxy.goOnline();
  await device.enroll(await enrollmentCode(box, { endpoint: "scanner" }));
  expect(await device.syncOnce()).toMatchObject({ unsent: 0, parked: 1 });

  await (await device.resend(id)).accepted;
  expect(await rig.arrivals()).toMatchObject([{ body: "early", sender: "scanner" }]);
});
