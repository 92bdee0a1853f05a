import { expect } from "vitest";
import { paginate } from "../sdk/node.ts";
import { collect, range, refusal, test } from "./support/box.ts";
import { openStream } from "./support/stream.ts";

test("keys are shown once and stored only as hashes", async ({ box }) => {
  const collections = await box.database.db.collections();
  const stored = JSON.stringify(await Promise.all(collections.map((collection) => collection.find().toArray())));
  const shown = JSON.stringify([
    await box.admin.call("ListEndpoints"),
    await box.admin.call("ListAdminKeys"),
    box.logs,
  ]);

  expect(stored).toContain("scanner");
  for (const { key } of [box.admin, box.backend, box.device]) {
    expect(key).toMatch(/^mbx_[\w-]{43}$/);
    expect(stored + shown).not.toContain(key.slice(4));
  }
});

test.for(["RotateKey", "DisableKey", "RevokeKey", "DeleteEndpoint"])(
  "%s ends the key's streams and polls on every server",
  async (call, { box }) => {
    await box.addTopic("jobs", "TO_DEVICE");
    const servers = [box.server, await box.addServer()];
    const bystander = await box.addEndpoint("other", "DEVICE", { site: "lyon" });
    const untouched = await openStream(box.generatedClient(bystander.key), { topics: ["jobs"] });
    const streams = await Promise.all(
      servers.map((server) => openStream(box.generatedClient(box.device.key, { server }), { topics: ["jobs"] })),
    );
    const poll = box
      .client(box.device.key, { server: servers[1] })
      .poll("jobs", { wait: "5m" })
      .catch((error) => error);
    await box.readers(2, servers[1]);

    await box.admin.call(call, { name: "scanner" });
    await box.client(box.backend.key, { server: servers[1] }).post("jobs", "not for it");
    for (const stream of streams) {
      expect(await stream.ending()).toEqual({ message: expect.stringContaining("the key"), deliveries: [] });
    }
    expect(await poll).toMatchObject({ reason: "UNAUTHENTICATED", retryable: false });
    for (const server of servers) {
      await expect(box.client(box.device.key, { server }).poll("jobs")).rejects.toMatchObject(
        refusal("UNAUTHENTICATED"),
      );
    }
    expect(await untouched.take(1)).toHaveLength(1);
  },
);

test("a revocation reaches a server within a second even if the change stream tells it nothing", async ({
  box,
  clock,
}) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const stream = await openStream(box.generatedClient(box.device.key), { topics: ["jobs"] });
  const { _id, account } = await box.database.identities.findOneAndUpdate(
    { name: "scanner" },
    { $unset: { keyHash: true } },
  );
  await box.logSilently({ kind: "identity", account, id: _id });

  clock.advance("1s");
  expect(await stream.ending()).toMatchObject({ message: expect.stringContaining("revoked") });
});

test("a change whose server died before announcing it is finished by another", async ({ box, clock }) => {
  await box.device.call("GetSettings");
  const { _id, account } = await box.database.identities.findOneAndUpdate(
    { name: "scanner" },
    { $set: { disabled: true } },
  );
  await box.database.followUps.insertOne({
    _id: "f",
    subject: { kind: "identity", account, id: _id },
    dueAt: clock.now(),
  });

  clock.advance("5s");
  await expect.poll(() => box.device.call("GetSettings").catch(({ message }) => message)).toBe("the key is disabled");
});

test("a rotated key keeps the endpoint and its leases; a disabled one can be enabled; a revoked one lets go", async ({
  box,
}) => {
  await box.addTopic("jobs", "TO_DEVICE");
  await Promise.all(["a", "b"].map((text) => box.backend.post("jobs", text)));
  const [first, second] = await box.device.poll("jobs", { maxMessages: 2, hold: true });
  const keyState = async () => (await box.admin.call("GetEndpoint", { name: "scanner" })).endpoint.keyState;

  const rotated = box.client((await box.admin.call("RotateKey", { name: "scanner" })).key);
  await box.admin.call("DisableKey", { name: "scanner" });
  expect(await keyState()).toBe("KEY_STATE_DISABLED");
  await box.admin.call("EnableKey", { name: "scanner" });
  await rotated.byReceipt(first.receipt).ack();
  expect(await box.stateOf(second.id)).toBe("LEASED");

  await box.admin.call("RevokeKey", { name: "scanner" });
  await box.admin.call("EnableKey", { name: "scanner" });
  expect([await keyState(), await box.stateOf(second.id)]).toEqual(["KEY_STATE_REVOKED", "READY"]);
  await expect(rotated.poll("jobs")).rejects.toMatchObject(refusal("UNAUTHENTICATED"));
});

test("taking a grant away ends the stream that rests on it, and a topic made again has no grants", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const grants = [{ topic: "picks", read: true }];
  const local = await box.addEndpoint("wms", "BACKEND", { site: "lyon", grants });
  const stream = await openStream(box.generatedClient(local.key), { topics: ["picks"] });

  await box.admin.call("UpdateEndpoint", { endpoint: { name: "wms" }, updateMask: "grants" });
  expect(await stream.ending()).toMatchObject({ message: expect.stringContaining("without a grant") });

  expect((await box.admin.call("UpdateEndpoint", { endpoint: { name: "wms", grants } })).endpoint.grants).toEqual(
    grants,
  );
  await box.admin.call("DeleteTopic", { name: "picks" });
  await box.addTopic("picks", "TO_BACKEND");
  await expect(local.poll("picks")).rejects.toMatchObject(refusal("PERMISSION_DENIED"));
  expect((await box.admin.call("GetEndpoint", { name: "wms" })).endpoint.grants).toBeUndefined();
});

test("a site manager cannot reach beyond its site through what it creates", async ({ box }) => {
  await box.addTopic("payroll", "ANY");
  const manager = box.client(
    (await box.admin.call("CreateAdminKey", { adminKey: { name: "manager", site: "lyon" } })).key,
  );
  const denied = refusal("PERMISSION_DENIED", 'only the site "lyon"');

  await expect(box.addEndpoint("all", "BACKEND", {}, manager)).rejects.toMatchObject(denied);
  await expect(
    box.addEndpoint("spy", "BACKEND", { site: "lyon", grants: [{ topic: "payroll", read: true }] }, manager),
  ).rejects.toMatchObject(denied);
  await expect(manager.call("CreateAdminKey", { adminKey: { name: "root" } })).rejects.toMatchObject(denied);
  for (const name of ["admin", "erp"]) {
    await expect(manager.call("RotateKey", { name })).rejects.toMatchObject(refusal("NOT_FOUND"));
  }
  await box.addEndpoint("wms", "BACKEND", { site: "lyon", grants: [{ topic: "payroll", read: true }] });
  await expect(manager.call("RotateKey", { name: "wms" })).rejects.toMatchObject(denied);
  expect((await manager.call("ListEndpoints")).endpoints).toMatchObject([{ name: "scanner" }, { name: "wms" }]);
  expect((await manager.call("ListSites")).sites).toMatchObject([{ name: "lyon" }]);
});

test("an admin key cannot lock itself out", async ({ box }) => {
  for (const call of ["DisableKey", "RevokeKey", "DeleteAdminKey"]) {
    await expect(box.admin.call(call, { name: "admin" })).rejects.toMatchObject(refusal("PERMISSION_DENIED", "itself"));
  }
});

test("names are unique, a device needs a site, and a site in use cannot be deleted", async ({ box }) => {
  await expect(box.addEndpoint("admin", "BACKEND")).rejects.toMatchObject(refusal("ALREADY_EXISTS"));
  await expect(box.admin.call("CreateSite", { site: { name: "lyon" } })).rejects.toMatchObject(
    refusal("ALREADY_EXISTS"),
  );
  await expect(box.addEndpoint("lost", "DEVICE")).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "needs a site"));
  await expect(box.admin.call("DeleteSite", { name: "lyon" })).rejects.toMatchObject(refusal("IN_USE", '"scanner"'));

  await box.admin.call("DeleteSite", { name: "oslo" });
  expect((await box.admin.call("ListSites")).sites).toMatchObject([{ name: "lyon" }]);
});

test("endpoints are listed by page and by site", async ({ box }) => {
  for (const number of range(5)) await box.addEndpoint(`van-${number}`, "DEVICE", { site: "oslo" });

  const pages = await collect(paginate(box.admin.admin.listEndpoints, { site: "oslo", pageSize: 2 }));
  expect(pages.map(({ endpoints }) => endpoints.map(({ name }) => name))).toEqual([
    ["van-0", "van-1"],
    ["van-2", "van-3"],
    ["van-4"],
  ]);
  await expect(box.admin.call("ListEndpoints", { pageToken: "nonsense" })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "page_token"),
  );
});

test("GetSettings reports the version, limits and configuration, and no secret", async ({ box }) => {
  const settings = await box.admin.call("GetSettings");

  expect(settings).toMatchObject({
    version: expect.stringMatching(/^\d+\.\d+\.\d+$/),
    limits: { headersPerMessage: 10, messageBytes: 1_048_576, topicsPerAccount: 1000 },
    configuration: { host: "127.0.0.1", tls: "off" },
  });
  expect(JSON.stringify(settings)).not.toMatch(/mongodb|mbx_/i);
  expect(await box.device.call("GetSettings")).toEqual({
    version: settings.version,
    limits: settings.limits,
    site: "lyon",
    time: settings.time,
    topicDefaults: settings.topicDefaults,
    feedDefaults: settings.feedDefaults,
    listenerDefaults: settings.listenerDefaults,
    callerId: expect.any(String),
    caller: "scanner",
  });
});
