import { expect } from "vitest";
import { feed, MessageState, paginate } from "../sdk/node.ts";
import { collect, range, refusal, test, texts } from "./support/box.ts";
import { addFleet } from "./support/fleet.ts";

const devices = (box, site, ...names) => Promise.all(names.map((name) => box.addEndpoint(name, "DEVICE", { site })));
const subscribe = (client, ...subscriptions) => client.call("SetSubscriptions", { subscriptions });
const route = (box, sender, receiver, type) => box.admin.call("CreateRoute", { route: { sender, receiver, type } });
const read = async (client) => texts(await client.poll(feed, { maxMessages: 100 }));
const noRoute = refusal("NO_ROUTE");

test("B and C subscribe and only B has a route: B gets one copy, also when it is addressed too, and C none", async ({
  box,
}) => {
  const [b, c, d] = await devices(box, "lyon", "B", "C", "D");
  for (const client of [b, c, d, box.device]) await subscribe(client, { type: "task" });
  for (const endpoint of ["B", "D", "scanner"]) await route(box, { endpoint: "scanner" }, { endpoint });

  expect(await box.device.publish("task", "published")).toMatchObject({ recipients: 2, unreached: [] });
  const { id } = await box.device.post({ to: ["B", "B"], publish: true }, "both", { type: "task" });
  const copies = await b.poll(feed, { maxMessages: 9 });
  expect(copies).toMatchObject([
    { body: "published" },
    { body: "both", publicationId: id, feed: "B", sender: "scanner" },
  ]);
  await Promise.all(copies.map((copy) => copy.ack()));
  expect([await read(c), await read(box.device), await read(d)]).toEqual([[], [], ["published", "both"]]);
});

test("a route from S to B for one type allows neither another type nor B to S, and goes when it is deleted", async ({
  box,
}) => {
  const [s, b] = await devices(box, "lyon", "S", "B");
  const elsewhere = box.client(s.key, { server: await box.addServer() });
  await expect(elsewhere.send("B", "", { type: "task" })).rejects.toMatchObject(noRoute);
  const made = await route(box, { endpoint: "S" }, { endpoint: "B" }, "task");

  const sent = await Promise.allSettled(
    ["task", "other", "task", undefined].map((type) => elsewhere.send("B", type, { type })),
  );
  expect(sent.map(({ reason }) => reason?.reason)).toEqual([undefined, "NO_ROUTE", undefined, "NO_ROUTE"]);
  await expect(b.send("S", "", { type: "task" })).rejects.toMatchObject(noRoute);
  await box.admin.call("DeleteRoute", { name: made.route.name });
  await expect(elsewhere.send("B", "", { type: "task" })).rejects.toMatchObject(noRoute);
  expect(await read(b)).toEqual(["task", "task"]);
});

test("a new account routes between back-ends and the devices that they cover, and no route widens a profile", async ({
  box,
}) => {
  const [van] = await devices(box, "oslo", "van");
  const [lyon, oslo] = await Promise.all(
    ["lyon", "oslo"].map((site) => box.addEndpoint(`wms-${site}`, "BACKEND", { site })),
  );
  await route(box, { endpoint: "wms-lyon" }, { endpoint: "van" });
  const senders = { erp: box.backend, "wms-lyon": lyon, "wms-oslo": oslo, scanner: box.device, van };
  const reach = async () => {
    const table = {};
    for (const [name, client] of Object.entries(senders)) {
      const sent = await Promise.allSettled(Object.keys(senders).map((to) => client.send(to, "")));
      table[name] = Object.keys(senders).filter((_, index) => sent[index].status === "fulfilled");
    }
    return table;
  };

  expect(await reach()).toEqual({
    erp: ["wms-lyon", "wms-oslo", "scanner", "van"],
    "wms-lyon": ["erp", "scanner"],
    "wms-oslo": ["erp", "van"],
    scanner: ["erp", "wms-lyon"],
    van: ["erp", "wms-oslo"],
  });
  const { routes } = await box.admin.call("ListRoutes");
  expect(routes).toContainEqual({
    name: "between back-ends",
    sender: { kind: "ENDPOINT_KIND_BACKEND" },
    receiver: { kind: "ENDPOINT_KIND_BACKEND" },
  });
  for (const { name } of routes) await box.admin.call("DeleteRoute", { name });
  await route(box, { site: "oslo" }, { kind: "ENDPOINT_KIND_DEVICE" });
  expect(await reach()).toEqual({ erp: [], "wms-lyon": [], "wms-oslo": ["van"], scanner: [], van: ["scanner"] });
});

test("a post fails if no named recipient is reachable, and otherwise names those that are not", async ({ box }) => {
  await devices(box, "lyon", "full", "strict");
  await box.updateFeed("full", { maxDepth: 1 });
  await box.updateFeed("strict", { requiredHeaders: ["job"] });
  await box.backend.send("full", "fills it");
  await subscribe(box.device, { type: "t" });

  await expect(box.backend.send("nobody", "")).rejects.toMatchObject(noRoute);
  await expect(box.backend.send("full", "")).rejects.toMatchObject(refusal("MAILBOX_FULL"));
  await expect(box.backend.post({ to: ["nobody", "none"], publish: true }, "", { type: "t" })).rejects.toMatchObject(
    noRoute,
  );
  expect(await box.backend.send(["scanner", "nobody", "full", "strict", "erp"], "some")).toMatchObject({
    recipients: 1,
    unreached: expect.arrayContaining([
      { endpoint: "nobody", reason: "NO_ROUTE" },
      { endpoint: "erp", reason: "NO_ROUTE" },
      { endpoint: "full", reason: "MAILBOX_FULL" },
      { endpoint: "strict", reason: "MISSING_HEADER" },
    ]),
  });
  expect(await read(box.device)).toEqual(["some"]);
});

test("publishing to nobody succeeds and says so, and a destination must make sense", async ({ box }) => {
  const post = (message) => box.backend.call("Post", { messages: [message] });

  expect(await post({ publish: true, type: "t" })).toEqual({ results: [{ id: expect.any(String), recipients: 0 }] });
  await expect(post({ publish: true })).rejects.toThrow("needs a type");
  await expect(post({})).rejects.toThrow("give either a topic");
  await expect(post({ topic: "t", to: ["scanner"] })).rejects.toThrow("give either a topic");
  await expect(post({ toSites: ["rome"] })).rejects.toThrow('no site "rome"');
  await expect(box.backend.call("Request", { message: { toSites: ["lyon"] } })).rejects.toThrow("to one endpoint");
});

test("one call reaches every device of a site, and a batch keeps its order in each feed", async ({ box }) => {
  const vans = await devices(box, "oslo", "van-1", "van-2");
  const local = await box.addEndpoint("wms", "BACKEND", { site: "oslo" });

  const posted = await Promise.all(range(30).map((number) => box.backend.post({ sites: "oslo" }, number)));
  expect(posted).toMatchObject(range(30).map(() => ({ recipients: 2 })));
  for (const van of vans) expect(await read(van)).toEqual(range(30).map(String));
  expect([await read(local), await read(box.device)]).toEqual([[], []]);
});

test("a subscription without tags matches all, one with tags any overlap, and setting the list replaces it", async ({
  box,
}) => {
  const list = [{ type: "telemetry", tags: ["67", "141"] }, { type: "image" }];
  await subscribe(box.device, { type: "old" });
  await subscribe(box.device, ...list);
  expect(await box.device.call("GetSubscriptions")).toEqual({ subscriptions: list });

  const published = [
    ["old"],
    ["telemetry"],
    ["telemetry", "1"],
    ["telemetry", "1", "141"],
    ["image"],
    ["image", "9"],
    ["other", "67"],
  ];
  for (const [type, ...tags] of published) await box.backend.publish(type, [type, ...tags].join(" "), { tags });
  expect(await read(box.device)).toEqual(["telemetry 1 141", "image", "image 9"]);
  await expect(subscribe(box.device, { tags: ["x"] })).rejects.toThrow("needs a type");
});

test("a publication goes by what another server has just changed of its subscribers", async ({ box }) => {
  const [b, c] = await devices(box, "lyon", "B", "C");
  for (const client of [b, c]) await subscribe(client, { type: "task" });
  const elsewhere = box.client(box.backend.key, { server: await box.addServer() });
  expect(await elsewhere.publish("task", "first")).toMatchObject({ recipients: 2 });

  await box.admin.call("UpdateEndpoint", {
    endpoint: { name: "B", feedSettings: { maxDepth: 1 } },
    updateMask: "feedSettings.maxDepth",
  });
  expect(await elsewhere.publish("task", "second")).toMatchObject({ recipients: 1, unreached: [{ endpoint: "B" }] });
});

test("a repeated publication reaches only its first recipients, once, even after they have acked or lost their route", async ({
  box,
}) => {
  const [late] = await devices(box, "lyon", "late");
  await subscribe(box.device, { type: "t" });
  const publish = (client, body = "once") =>
    client.post({ to: "scanner", publish: true }, body, { type: "t", key: "k" });
  const elsewhere = box.client(box.backend.key, { server: await box.addServer() });
  const [first, second] = await Promise.all([publish(box.backend), publish(elsewhere)]);
  expect({ ...second, duplicate: !second.duplicate }).toEqual(first);
  await (await box.device.poll(feed))[0].ack();

  await subscribe(late, { type: "t" });
  expect(await publish(elsewhere)).toEqual({ ...first, duplicate: true });
  await box.admin.call("DeleteRoute", { name: "back-ends to devices" });
  expect(await publish(elsewhere)).toEqual({ ...first, duplicate: true });
  await expect(publish(elsewhere, "other")).rejects.toMatchObject(refusal("KEY_REUSED"));
  expect([await read(box.device), await read(late)]).toEqual([[], []]);
});

test("a roll call counts and names who acked, waits or let it expire", async ({ box, clock }) => {
  const [a, b] = await devices(box, "oslo", "a", "b", "c", "d", "e");
  await box.updateFeed("c", { lifetime: "60s" });
  const { id } = await box.backend.post({ sites: "oslo" }, "recall");
  await (await a.poll(feed))[0].ack();
  await b.poll(feed, { lease: "1h" });
  await box.admin.call("DeleteEndpoint", { name: "e" });
  clock.advance("60s");

  const pages = await collect(paginate(box.backend.mailbox.rollCall, { id, pageSize: 3 }));
  expect(pages[0]).toMatchObject({ acked: 1, waiting: 2, expired: 1, forgotten: 1 });
  const states = pages.flatMap(({ recipients }) =>
    recipients.map(({ endpoint, state }) => `${endpoint} ${MessageState[state]}`),
  );
  expect(states.sort()).toEqual(["a ACKED", "b LEASED", "c EXPIRED", "d READY"]);
  const { recipients } = await box.backend.mailbox.rollCall({ id, states: [MessageState.READY] });
  await box.backend.mailbox.cancelMessages({ ids: recipients.map((recipient) => recipient.id) });
  expect(await box.backend.mailbox.rollCall({ id })).toMatchObject({ waiting: 1, deleted: 1 });
  await expect(a.mailbox.rollCall({ id })).rejects.toMatchObject(refusal("NOT_FOUND"));
  expect(await box.backend.mailbox.rollCall({ id: (await box.backend.send("a", "")).id })).toMatchObject({
    waiting: 1,
  });
});

test("a large body is stored once, read by each recipient, and gone once all have acked", async ({ box, clock }) => {
  const [a, b] = await devices(box, "oslo", "a", "b");
  const waiting = a.poll(feed, { wait: "1m" });
  await box.readers(1);
  const body = "map ".repeat(1000);
  await box.backend.post({ sites: "oslo" }, body, { headers: { zone: "7" } });
  const storedBodies = async () =>
    (await box.database.publications.countDocuments({ "content.body": body })) +
    (await box.database.segments.countDocuments({ bodies: body }));

  const copies = [...(await waiting), ...(await b.poll(feed, { lease: "1h" }))];
  expect(copies).toMatchObject(range(2).map(() => ({ body, headers: { zone: "7" } })));
  await copies[0].ack();
  clock.advance("2m");
  await expect.poll(async () => (await box.database.publications.findOne()).dueAt).toBeGreaterThan(clock.now());
  expect(await storedBodies()).toBe(1);
  expect(await a.getMessage(copies[0].id)).toMatchObject({ bodyKept: false, message: { body: undefined } });
  await copies[1].ack();
  clock.advance("2m");
  await expect.poll(storedBodies).toBe(0);
});

test("deleting an endpoint deletes its feed, subscriptions and routes, and one made again under its name starts empty", async ({
  box,
}) => {
  await route(box, { endpoint: "scanner" }, { site: "oslo" });
  await subscribe(box.device, { type: "t" });
  await box.backend.send("scanner", "old");
  await expect(box.admin.call("DeleteSite", { name: "oslo" })).rejects.toMatchObject(refusal("IN_USE"));

  await box.admin.call("DeleteEndpoint", { name: "scanner" });
  const [again] = await devices(box, "lyon", "scanner");
  expect([await read(again), await again.call("GetSubscriptions")]).toEqual([[], {}]);
  expect((await box.admin.call("ListRoutes")).routes).toHaveLength(3);
  expect([await box.database.segments.countDocuments(), await box.database.subscriptions.countDocuments()]).toEqual([
    0, 0,
  ]);
});

test("an account has at most 10,000 routes, and a publication 100,000 recipients", async ({ box }) => {
  const { _id, ...template } = await box.database.routes.findOne();
  await box.database.routes.insertMany(
    range(9996).map((number) => ({ ...template, _id: `${number}`, name: `${number}` })),
  );
  await addFleet(box.database, 100_000);
  const admin = box.client(box.admin.key, { server: await box.addServer() });
  const another = () => admin.call("CreateRoute", { route: { sender: { site: "lyon" }, receiver: { site: "lyon" } } });

  await another();
  await expect(another()).rejects.toThrow("limit of 10000 (routesPerAccount)");
  await expect(admin.post({ sites: ["lyon", "oslo"] }, "")).rejects.toThrow(
    "100001 is above the limit of 100000 (recipientsPerPublication)",
  );
});

test("direct messages and publications of one call reach a feed in order", async ({ box }) => {
  await Promise.all(
    range(6).map((number) => box.backend.post(number % 2 ? { sites: "lyon" } : { to: "scanner" }, number)),
  );

  expect(await read(box.device)).toEqual(range(6).map(String));
});

test("a device cannot tell by its errors which endpoints and sites exist", async ({ box }) => {
  await devices(box, "oslo", "secret");
  const answer = (message) =>
    box.device.call("Post", { messages: [message] }).then(
      ({ results }) => results[0].recipients,
      ({ reason }) => reason,
    );

  for (const extra of [{}, { owner: "W" }, { ownerEndpoint: "W" }, { tags: range(101).map(String) }]) {
    expect(await answer({ to: ["secret"], ...extra })).toBe(await answer({ to: ["unknown"], ...extra }));
  }
  expect([await answer({ toSites: ["oslo"] }), await answer({ toSites: ["rome"] })]).toEqual([0, 0]);
});

test("a roll call still shows a prompt ack when the other copy expires, 28 days later", async ({ box, clock }) => {
  const [prompt] = await devices(box, "oslo", "prompt", "away");
  const { id } = await box.backend.post({ sites: "oslo" }, "recall");
  await (await prompt.poll(feed))[0].ack();

  clock.advance("28d");
  expect(await box.backend.mailbox.rollCall({ id })).toMatchObject({ acked: 1, expired: 1, forgotten: 0 });
  const { removeAt } = await box.database.segments.findOne({ "runs.0.state": "acked" });
  expect(removeAt.getTime()).toBe(clock.now() + 7 * 86_400_000);
});
