import { expect } from "vitest";
import { paginate } from "../sdk/node.ts";
import { inParallel } from "./bench/measure.ts";
import { collect, range, refusal, test, texts } from "./support/box.ts";
import { bodies, openStream } from "./support/stream.ts";

test("a topic shows the settings in force, and an update changes only what it sets or its mask names", async ({
  box,
}) => {
  const { topic } = await box.addTopic("lyon/Route 123", "TO_DEVICE", { lifetime: "86400s", requiredHeaders: ["job"] });
  expect(topic.settings).toEqual({
    lifetime: "86400s",
    history: "604800s",
    keepExpiredBodies: true,
    keepAckedBodies: false,
    ackMode: "ACK_MODE_EXPLICIT",
    lease: "60s",
    maxFailures: 25,
    minBackoff: "1s",
    maxBackoff: "3600s",
    maxDeliveries: 1000,
    paused: false,
    requiredHeaders: ["job"],
    maxDepth: 10_000_000,
    warnAtPercent: 75,
    ordering: "ORDERING_NONE",
    coalescing: "COALESCING_NONE",
    skipDead: false,
  });

  await box.updateTopic(topic.name, { lease: "5s", keepExpiredBodies: false });
  await box.updateTopic(topic.name, { maxDepth: 1 }, "settings.lifetime,settings.requiredHeaders");
  const { lifetime: _, requiredHeaders: __, ...kept } = topic.settings;
  expect(await box.device.call("GetTopic", { name: "./Route 123" })).toEqual({
    topic: { ...topic, settings: { ...kept, lease: "5s", keepExpiredBodies: false } },
  });
  await expect(box.updateTopic(topic.name, {}, "settings.colour")).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "settings.colour"),
  );
});

test.for([
  [{ name: "picks" }, "direction must be given"],
  [{ name: "", direction: 1 }, "must not be empty"],
  [{ name: " picks", direction: 1 }, "space"],
  [{ name: "lyon/a/b", direction: 1 }, 'contain "/"'],
  [{ name: "a\u001b[2J", direction: 1 }, "control characters"],
  [{ name: "$notices", direction: 1 }, "reserved"],
  [{ name: "*/picks", direction: 1 }, "many topics"],
  [{ name: "./picks", direction: 1 }, "has none"],
  [{ name: "rome/picks", direction: 1 }, 'no site "rome"'],
  [{ name: "picks", direction: 1, settings: { readers: ["scaner"] } }, 'no endpoint "scaner"'],
  [{ name: "picks", direction: 1, settings: { lifetime: "0s" } }, "lifetime must be at least"],
  [{ name: "picks", direction: 1, settings: { maxFailures: 0 } }, "max_failures must be at least 1"],
])("creating %j is refused: %s", async ([topic, text], { box }) => {
  await expect(box.admin.call("CreateTopic", { topic })).rejects.toThrow(text);
  expect(await box.admin.call("ListTopics")).toEqual({});
});

test("an account gets 1,000 topics and no more, even from two servers at once, and lists them by page", async ({
  box,
}) => {
  const admins = [box.admin, box.client(box.admin.key, { server: await box.addServer() })];
  const refused = [];
  await inParallel(1040, 60, (number) =>
    admins[number % 2].admin
      .createTopic({ topic: { name: `lyon/t${number}`, direction: 1 } })
      .catch((error) => refused.push(error)),
  );

  expect(refused).toMatchObject(range(40).map(() => refusal("LIMIT_EXCEEDED", "limit of 1000 (topicsPerAccount)")));
  const pages = await collect(paginate(box.admin.admin.listTopics, { pageSize: 300 }));
  const names = pages.flatMap(({ topics }) => topics.map(({ name }) => name));
  expect(pages).toHaveLength(4);
  expect(names).toEqual([...new Set(names)].sort());
  expect(names).toHaveLength(1000);

  await box.device.post(names[777], "found");
  expect(texts(await box.backend.poll(names))).toEqual(["found"]);
  await box.admin.call("DeleteTopic", { name: names[0] });
  await box.addTopic("one more", "ANY");
  await box.addTopic("picks", "ANY", {}, await box.addAccount("globex"));
});

test("a topic made again under an old name is a new one", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const posted = await box.device.post("picks", "old", { key: "1" });
  const [held] = await box.backend.poll("picks");
  const stream = await openStream(box.generatedClient(box.backend.key), { topics: ["picks"] });

  await box.admin.call("DeleteTopic", { name: "picks" });
  expect(await stream.ending()).toMatchObject({ message: 'there is no topic "picks"' });
  expect(await box.database.segments.countDocuments()).toBe(0);
  await box.addTopic("picks", "TO_BACKEND");
  await expect(held.ack()).rejects.toMatchObject(refusal("NOT_FOUND"));
  await expect(box.admin.getMessage(posted.id)).rejects.toMatchObject(refusal("NOT_FOUND"));
  expect(await box.device.post("picks", "new", { key: "1" })).toMatchObject({ duplicate: false });
});

test("a server that has not heard of a deletion confirms no post into the deleted topic", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await box.device.post("picks", "warms the cache");
  const { _id, account } = await box.database.topics.findOneAndDelete({});
  await box.logSilently({ kind: "topic", account, id: _id });

  await expect(box.device.post("picks", "lost?")).rejects.toMatchObject(refusal("NOT_FOUND"));
  clock.advance("1m");
  await expect.poll(() => box.database.segments.countDocuments()).toBe(0);
});

test("purging deletes what is delayed, ready, leased and dead, and keeps keys, fates and other topics", async ({
  box,
}) => {
  for (const name of ["picks", "counts"]) await box.addTopic(name, "TO_BACKEND");
  await Promise.all(range(300).map((number) => box.device.post("picks", "4711", { key: `${number}` })));
  await Promise.all([box.device.post("picks", "later", { delay: "1h" }), box.device.post("counts", "bystander")]);
  const [acked, dead, leased] = await box.backend.poll("picks", { maxMessages: 3 });
  await Promise.all([acked.ack(), dead.reject("no")]);

  expect(await box.admin.call("PurgeTopic", { name: "picks" })).toEqual({ deleted: 300 });
  expect(await box.statsOf("picks")).toMatchObject({ delayed: 0, ready: 0, leased: 0, dead: 0 });
  expect([await box.stateOf(acked.id), await box.stateOf(leased.id)]).toEqual(["ACKED", "DELETED"]);
  expect(await box.device.post("picks", "4711", { key: "299" })).toMatchObject({ duplicate: true });
  expect(texts(await box.backend.poll(["picks", "counts"], { maxMessages: 9 }))).toEqual(["bystander"]);
});

test("copying a topic to sites copies its direction and settings, and answers for each site", async ({ box }) => {
  const { topic } = await box.addTopic("lyon/picks", "TO_BACKEND", { lifetime: "60s" });
  await box.device.post("./picks", "stays");

  const { results } = await box.admin.call("CopyTopic", { name: "lyon/picks", sites: ["oslo", "lyon", "rome"] });
  expect(results.map(({ error }) => error?.reason.slice(13))).toEqual([undefined, "ALREADY_EXISTS", "NOT_FOUND"]);
  expect((await box.admin.call("ListTopics", { site: "oslo" })).topics).toEqual([{ ...topic, name: "oslo/picks" }]);
  expect(await box.backend.poll("oslo/picks")).toEqual([]);
});

test("a message that lacks a required header is refused, and its neighbours are stored", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND", { requiredHeaders: ["job", "shift"] });
  const headers = [{ job: "1", shift: "a" }, { job: "2" }, { shift: "b", job: "3", extra: "x" }];
  const results = await Promise.allSettled(
    headers.map((each) => box.device.post("picks", each.job, { headers: each })),
  );

  expect(results[1].reason).toMatchObject(refusal("MISSING_HEADER", '"shift"'));
  expect(texts(await box.backend.poll("picks", { maxMessages: 9 }))).toEqual(["1", "3"]);
});

test("a route is handed to another device with its waiting messages, and with those the first one held", async ({
  box,
}) => {
  const relief = await box.addEndpoint("relief", "DEVICE", { site: "lyon" });
  await box.addTopic("Route 123", "TO_DEVICE", { readers: ["scanner"] });
  await Promise.all(["stop 1", "stop 2"].map((text) => box.backend.post("Route 123", text)));
  const server = await box.addServer();
  const old = await openStream(box.generatedClient(box.device.key, { server }), {
    topics: ["Route 123"],
    maxUnackedMessages: 1,
  });
  expect(bodies(await old.take(1))).toEqual(["stop 1"]);

  await box.updateTopic("Route 123", { readers: ["relief"] });
  expect(await old.ending()).toEqual({ message: expect.stringContaining("names its readers"), deliveries: [] });
  await expect.poll(() => box.statsOf("Route 123")).toMatchObject({ ready: 2 });
  expect(texts(await relief.poll("Route 123", { maxMessages: 9 }))).toEqual(["stop 1", "stop 2"]);
});

test("an unknown topic is refused, unless the account lets back-ends create one by posting", async ({ box }) => {
  await expect(box.backend.post("jobs", "1")).rejects.toMatchObject(refusal("NOT_FOUND", '"jobs"'));
  await box.admin.call("UpdateAccount", { account: { createTopicsOnPost: true } });
  expect(await box.admin.call("GetAccount")).toMatchObject({ account: { name: "acme", createTopicsOnPost: true } });

  const elsewhere = box.client(box.backend.key, { server: await box.addServer() });
  await Promise.all([box.backend.post("jobs", "1"), elsewhere.post("jobs", "2")]);
  expect(texts(await box.backend.poll("jobs", { maxMessages: 9 })).sort()).toEqual(["1", "2"]);
  const local = await box.addEndpoint("wms", "BACKEND", { site: "lyon" });
  await local.post("./tasks", "3");
  await expect(local.post("tasks", "4")).rejects.toMatchObject(refusal("NOT_FOUND"));
  await expect(box.device.post("./scans", "5")).rejects.toMatchObject(refusal("NOT_FOUND"));
  expect((await box.admin.call("ListTopics")).topics).toMatchObject([
    { name: "jobs", direction: "DIRECTION_ANY" },
    { name: "lyon/tasks" },
  ]);
});
