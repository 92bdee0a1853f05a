import { timestampMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { enroll, feed, newKey } from "../sdk/node.ts";
import { callJson, collect, deferred, protocols, range, refusal, test, texts } from "./support/box.ts";
import { startProxy } from "./support/proxy.ts";

const makeCode = async (box, enrollmentCode) => (await box.admin.call("CreateEnrollmentCode", { enrollmentCode })).code;
const apply = (box, code, name, key = newKey()) => callJson(box.server, "", "Enroll", { code, name, key });

test.for(protocols)(
  "over %s, a device trades a code, however typed, for an identity and its addresses",
  async (protocol, { box }) => {
    const code = await makeCode(box, { site: "oslo" });
    expect(code).toMatch(/^(\w{4}-){3}\w{4}$/);
    const typed = ` ${code.toLowerCase().replaceAll("-", " ").replaceAll("0", "o").replaceAll("1", "l")}\n`;
    const [key, url] = [newKey(), protocol === "grpc" ? box.server.grpcUrl : box.server.httpUrl];

    expect(await enroll({ url, protocol, key, code: typed, name: "SN-1", appVersion: "2.1" })).toMatchObject({
      endpoint: { name: "SN-1", site: "oslo" },
      inbox: "/messagebox.v1.MessageService/Post",
      outbox: "/messagebox.v1.MessageService/Subscribe",
    });
    await box.client(key).send("erp", "hello");
    expect(await box.backend.poll(feed)).toMatchObject([{ sender: "SN-1", site: "oslo", feed: "erp", topic: "" }]);
    expect(await box.admin.call("GetEndpoint", { name: "SN-1" })).toMatchObject({ endpoint: { appVersion: "2.1" } });
    expect(JSON.stringify(await box.database.codes.find().toArray())).not.toContain(code.slice(0, 4));
  },
);

test("an enrolment whose reply is lost succeeds when repeated, and uses the code once", async ({ box, clock }) => {
  const proxy = await startProxy(box.server.httpUrl);
  proxy.repliesToLose = 1;
  const application = { code: await makeCode(box, { site: "oslo" }), name: "SN-1", key: newKey() };
  await enroll({ ...application, url: proxy.url, protocol: "grpc-web" });

  expect(proxy.repliesToLose).toBe(0);
  expect((await box.admin.call("ListEnrollmentCodes")).enrollmentCodes).toMatchObject([{ uses: 1, maxUses: 1 }]);
  await expect(apply(box, application.code, "SN-2")).rejects.toMatchObject(refusal("PERMISSION_DENIED", "used up"));
  clock.advance("30d");
  expect(await callJson(box.server, "", "Enroll", application)).toMatchObject({ endpoint: { name: "SN-1" } });
});

test("a code gives exactly its uses under concurrency, and none once it has expired or been deleted", async ({
  box,
  clock,
}) => {
  const code = await makeCode(box, { site: "oslo", maxUses: 10 });
  const results = await Promise.allSettled(range(30).map((number) => apply(box, code, `SN-${number}`)));
  expect(results.filter(({ status }) => status === "fulfilled")).toHaveLength(10);

  const [brief, deleted] = [
    await makeCode(box, { site: "oslo", lifetime: "60s" }),
    await makeCode(box, { site: "oslo", name: "x" }),
  ];
  await box.admin.call("DeleteEnrollmentCode", { name: "x" });
  clock.advance("60s");
  for (const each of [brief, deleted]) {
    await expect(apply(box, each, "late")).rejects.toMatchObject(refusal("PERMISSION_DENIED", "expired"));
  }
});

test("a lost scanner is replaced with a code made for it, keeping its feed, routes and subscriptions", async ({
  box,
}) => {
  await box.addEndpoint("van", "DEVICE", { site: "lyon" });
  await box.admin.call("CreateRoute", { route: { sender: { endpoint: "scanner" }, receiver: { endpoint: "van" } } });
  await box.device.call("SetSubscriptions", { subscriptions: [{ type: "price" }] });
  for (const text of ["held", "waiting"]) await box.backend.send("scanner", text);
  await box.device.poll(feed, { hold: true });
  const key = newKey();

  await expect(apply(box, await makeCode(box, { site: "lyon" }), "scanner")).rejects.toMatchObject(
    refusal("ALREADY_EXISTS", "code made for"),
  );
  const code = await makeCode(box, { endpoint: "scanner" });
  for (const name of ["van", "new"]) {
    await expect(apply(box, code, name)).rejects.toMatchObject(refusal("PERMISSION_DENIED", "another device"));
  }
  await apply(box, code, "scanner", key);

  await expect(box.device.poll(feed)).rejects.toMatchObject(refusal("UNAUTHENTICATED"));
  await box.backend.publish("price", "published");
  expect(texts(await box.client(key).poll(feed, { maxMessages: 9 }))).toEqual(["held", "waiting", "published"]);
  await box.client(key).send("van", "still routed");
  await expect(makeCode(box, { endpoint: "erp" })).rejects.toMatchObject(refusal("INVALID_ARGUMENT"));
});

test("guessing is cut off after 20 codes a minute, even when the guesses come at once", async ({ box, clock }) => {
  const code = await makeCode(box, { site: "oslo" });
  const guesses = await Promise.all(
    range(60).map((number) => apply(box, `guess-${number}`, "SN-1").catch(({ reason }) => reason)),
  );

  expect(guesses.filter((reason) => reason === "PERMISSION_DENIED")).toHaveLength(20);
  await expect(apply(box, code, "SN-1")).rejects.toMatchObject(refusal("OVERLOADED", "20 (unknownCodesPerMinute)"));
  clock.advance("60s");
  await apply(box, code, "SN-1");
});

test("a weak key, another's key and an oversized call are refused, and cost the code nothing", async ({ box }) => {
  const code = await makeCode(box, { site: "oslo" });
  const sized = (bytes) => {
    const body = JSON.stringify({ code, name: "SN-1", key: newKey() }).padEnd(bytes);
    const url = `${box.server.httpUrl}/messagebox.v1.EndpointService/Enroll`;
    return fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body }).then((response) =>
      response.json(),
    );
  };

  await expect(apply(box, code, "SN-1", "1234")).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "32 to 256"));
  await expect(apply(box, code, "SN-1", box.device.key)).rejects.toMatchObject(refusal("ALREADY_EXISTS", "key"));
  expect(await sized(4097)).toMatchObject({ message: expect.stringContaining("4096 (keylessCallBytes)") });
  expect(await sized(4096)).toHaveProperty("endpoint");
});

test("a device changes its key through a lost reply, and its subscription carries on", async ({ box }) => {
  const proxy = await startProxy(box.server.httpUrl);
  const device = box.client(box.device.key, { protocol: "grpc-web", url: proxy.url });
  const [key, arrived] = [newKey(), deferred()];
  await device.subscribe(feed, arrived.resolve).ready;

  proxy.repliesToLose = 2;
  await device.rotateKey(key);
  await expect(box.device.poll(feed)).rejects.toMatchObject(refusal("UNAUTHENTICATED"));
  await box.backend.send("scanner", "after");
  expect(await arrived).toMatchObject({ body: "after" });

  const next = newKey();
  await device.rotateKey(next);
  await box.client(next).send("erp", "works");
  await expect(box.device.rotateKey(newKey())).rejects.toMatchObject(refusal("UNAUTHENTICATED"));
});

test("an endpoint shows last seen, backlog and app version, and never lapses through idleness", async ({
  box,
  clock,
}) => {
  const shown = async () => (await box.admin.admin.listEndpoints({ site: "lyon" })).endpoints[0];
  expect(await shown()).not.toHaveProperty("lastSeenTime");
  await box.updateFeed("scanner", { lifetime: "100000000s" });
  const device = box.client(box.device.key, { appVersion: "3.0" });
  await device.poll(feed);
  const seenAt = clock.now();
  await Promise.all(range(3).map(() => box.backend.send("scanner", "")));

  clock.advance("800d");
  const idle = await shown();
  expect(idle).toMatchObject({ appVersion: "3.0", backlog: 3 });
  expect(timestampMs(idle.lastSeenTime)).toBe(seenAt - (seenAt % 1000));
  expect(await collect(device.fetch())).toHaveLength(3);

  await device.subscribe(feed, () => {}, { heartbeat: "5m" }).ready;
  await expect.poll(shown).toMatchObject({ backlog: 0 });
  clock.advance("1m");
  await expect.poll(async () => clock.now() - timestampMs((await shown()).lastSeenTime)).toBeLessThan(1000);
});

test("a late repeat of an enrolment cannot undo a revocation, and repeats that race all succeed", async ({ box }) => {
  const application = { code: await makeCode(box, { endpoint: "scanner" }), name: "scanner", key: newKey() };
  await callJson(box.server, "", "Enroll", application);
  await box.admin.call("RevokeKey", { name: "scanner" });
  await expect(callJson(box.server, "", "Enroll", application)).rejects.toMatchObject(
    refusal("PERMISSION_DENIED", "used up"),
  );

  const [code, key] = [await makeCode(box, { site: "oslo" }), newKey()];
  await Promise.all(range(8).map(() => apply(box, code, "SN-1", key)));
});

test("of devices that enrol together, each gets its own answer", async ({ box }) => {
  const [roomy, single] = [await makeCode(box, { site: "oslo", maxUses: 50 }), await makeCode(box, { site: "oslo" })];
  await apply(box, single, "first");
  const sharedKey = newKey();
  const applications = [
    [single, "late"],
    [roomy, "scanner"],
    ["no such code", "guess"],
    [roomy, "twin"],
    [roomy, "twin"],
    [roomy, "one key", sharedKey],
    [roomy, "the same key", sharedKey],
    ...range(20).map((number) => [roomy, `SN-${number}`]),
  ];
  const [late, taken, guess, ...rest] = await Promise.all(
    applications.map(([code, name, key = newKey()]) =>
      box.admin.endpoint.enroll({ code, name, key }).then(
        ({ endpoint }) => endpoint.name,
        ({ reason }) => reason,
      ),
    ),
  );

  expect([late, taken, guess]).toEqual(["PERMISSION_DENIED", "ALREADY_EXISTS", "PERMISSION_DENIED"]);
  expect(rest.slice(0, 2).sort()).toEqual(["ALREADY_EXISTS", "twin"]);
  expect(rest.slice(2, 4).sort()).toEqual(["ALREADY_EXISTS", expect.stringContaining("key")]);
  expect(rest.slice(4)).toEqual(range(20).map((number) => `SN-${number}`));
});
