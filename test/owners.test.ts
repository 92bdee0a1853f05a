import { expect } from "vitest";
import { MessageState, paginate } from "../sdk/node.ts";
import { collect, range, refusal, test, texts } from "./support/box.ts";

test.beforeEach(({ box }) => box.addTopic("emails", "ANY").then(() => {}));

const post = async (box, text = "m1", options = {}) => (await box.backend.post("emails", text, options)).id;

test("assigning to W, to W again and to V succeeds, succeeds and conflicts; only W can release or delete", async ({
  box,
}) => {
  const ids = [await post(box)];
  const { assign, releaseMessages, deleteMessages } = box.backend.mailbox;
  const conflict = refusal("HELD_BY_OTHER", '"W"');

  const first = await assign({ ids, owner: "W" });
  expect(await assign({ ids, owner: "W" })).toEqual(first);
  await expect(assign({ ids, owner: "V" })).rejects.toMatchObject(conflict);
  expect(await box.backend.getMessage(ids[0])).toMatchObject({
    owner: "W",
    ownerEndpoint: "erp",
    receipt: first.results[0].receipt,
    deliveries: 1,
  });
  expect(await box.backend.poll("emails")).toEqual([]);

  await expect(releaseMessages({ ids, owner: "V" })).rejects.toMatchObject(conflict);
  await expect(deleteMessages({ ids, owner: "V" })).rejects.toMatchObject(conflict);
  for (const _ of range(2)) await releaseMessages({ ids, owner: "W" });
  expect(await box.stateOf(ids[0])).toBe("READY");

  await assign({ ids, owner: "W" });
  for (const _ of range(2)) await deleteMessages({ ids, owner: "W" });
  expect(await box.backend.getMessage(ids[0])).toMatchObject({ state: MessageState.DELETED, bodyKept: false });
  await expect(assign({ ids, owner: "W" })).rejects.toMatchObject(refusal("WRONG_STATE", "deleted"));
});

test("a label is bound to the endpoint that took the message, and an admin can force", async ({ box }) => {
  const ids = [await post(box), await post(box)];
  await box.backend.poll("emails", { maxMessages: 2, owner: "W", hold: true });
  const impostor = await box.addEndpoint("other", "BACKEND");

  for (const call of ["Assign", "ReleaseMessages", "DeleteMessages"]) {
    await expect(impostor.call(call, { ids, owner: "W" })).rejects.toMatchObject(refusal("HELD_BY_OTHER"));
  }
  expect(await impostor.poll("emails", { owner: "W", resume: true })).toEqual([]);
  expect(await collect(impostor.listMessages({ owner: "W" }))).toMatchObject([{ receipt: "" }, { receipt: "" }]);

  await box.admin.mailbox.releaseMessages({ ids: [ids[0]], force: true });
  await box.admin.mailbox.deleteMessages({ ids: [ids[1]], force: true });
  expect([await box.stateOf(ids[0]), await box.stateOf(ids[1])]).toEqual(["READY", "DELETED"]);
});

test("a message held until released is still held after a restart and a week, if its lifetime allows", async ({
  box,
  clock,
}) => {
  const [lasting, brief] = [await post(box, "lasting"), await post(box, "brief", { lifetime: "6d" })];
  await box.backend.poll("emails", { maxMessages: 2, owner: "W", hold: true });
  await box.server.stop();
  clock.advance("7d");
  const backend = box.client(box.backend.key, { server: await box.addServer() });

  expect(await backend.poll("emails")).toEqual([]);
  expect(await backend.getMessage(lasting)).toMatchObject({ state: MessageState.LEASED, owner: "W" });
  expect(await backend.getMessage(brief)).toMatchObject({ state: MessageState.EXPIRED, owner: "" });
});

test("an owner that restarts gets its messages and usable receipts back, from the list or by resuming", async ({
  box,
}) => {
  for (const text of ["m1", "m2", "m3"]) await post(box, text);
  await box.backend.poll("emails", { maxMessages: 2, owner: "W", hold: true });
  await box.backend.poll("emails", { owner: "V" });

  const restarted = box.client(box.backend.key);
  const held = (await collect(restarted.listMessages({ owner: "W" }, { includeBodies: true }))).map(
    ({ message }) => message,
  );
  expect(texts(held)).toEqual(["m1", "m2"]);
  await held[0].ack();
  expect(await restarted.poll("emails", { owner: "W", resume: true, maxMessages: 9 })).toMatchObject([
    { receipt: held[1].receipt },
  ]);
});

test("a message can be posted already assigned, to the caller or to an endpoint that may read it", async ({ box }) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const own = await post(box, "m1", { owner: "W" });
  await box.backend.post("jobs", "aisle 7", { owner: "night shift", ownerEndpoint: "scanner" });

  expect(await box.backend.getMessage(own)).toMatchObject({ state: MessageState.LEASED, owner: "W" });
  expect(await box.device.poll("jobs")).toEqual([]);
  const [job] = await box.device.poll("jobs", { owner: "night shift", resume: true });
  for (const _ of range(2)) await box.device.mailbox.deleteMessages({ ids: [job.id], owner: "night shift" });
  for (const ownerEndpoint of ["", "nobody"]) {
    await expect(box.backend.post("jobs", "", { owner: "W", ownerEndpoint })).rejects.toMatchObject(
      refusal("PERMISSION_DENIED", "may read"),
    );
  }
});

test("an assignment can have a lease, and needs a ready message", async ({ box, clock }) => {
  const ids = [await post(box), await post(box, "later", { delay: "1h" }), "nonsense"];
  const { results } = await box.backend.call("Assign", { ids, owner: "W", lease: "10s" });

  expect(results).toMatchObject([
    { receipt: expect.any(String) },
    { error: { message: "the message is delayed" } },
    { error: {} },
  ]);
  clock.advance("10s");
  expect(await box.backend.poll("emails")).toMatchObject([{ id: ids[0], attempt: 2 }]);
});

test("owners are listed by page, with the topics where they hold something now", async ({ box, clock }) => {
  await box.addTopic("lyon/jobs", "ANY");
  const other = await box.addEndpoint("other", "BACKEND");
  await post(box, "m", { owner: "owner1" });
  for (const topic of ["emails", "lyon/jobs"]) await box.backend.post(topic, "m", { owner: "owner2" });
  await other.post("lyon/jobs", "m", { owner: "owner2" });
  await Promise.all([post(box), post(box)]);
  await box.backend.poll("emails", { owner: "lapsing" });
  await box.backend.poll("emails", { hold: true });
  clock.advance("60s");

  const pages = await collect(paginate(box.backend.mailbox.listOwners, { pageSize: 2 }));
  expect(pages.map(({ owners }) => owners)).toMatchObject([
    [
      { owner: "owner1", endpoint: "erp", topics: ["emails"] },
      { owner: "owner2", endpoint: "erp", topics: ["emails", "lyon/jobs"] },
    ],
    [{ owner: "owner2", endpoint: "other", topics: ["lyon/jobs"] }],
  ]);
  expect((await box.backend.call("ListOwners", { topics: ["lyon/jobs"] })).owners).toHaveLength(2);
});

test("a device cannot post under another endpoint's label, or learn by assigning who holds a message", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  await box.addTopic("jobs", "TO_DEVICE");
  await box.addEndpoint("van", "DEVICE", { site: "oslo" });
  const { id } = await box.backend.post("jobs", "", { owner: "night shift", ownerEndpoint: "van" });

  await expect(box.device.post("picks", "", { owner: "W", ownerEndpoint: "erp" })).rejects.toMatchObject(
    refusal("PERMISSION_DENIED"),
  );
  await expect(box.device.call("Assign", { ids: [id], owner: "W" })).rejects.toThrow(
    /^the message is not ready to be assigned$/,
  );
});
