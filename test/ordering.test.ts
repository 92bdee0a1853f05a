import { expect } from "vitest";
import { feed } from "../sdk/node.ts";
import { Refusal } from "../server/base/refusal.ts";
import { deferred, range, refusal, test, texts } from "./support/box.ts";

const byGroup = { ordering: "ORDERING_BY_GROUP" };
const many = { maxMessages: 1000 };

/** Each in a commit of its own, and so in a segment of its own. */
async function postApart(client, bodies, options) {
  const ids = [];
  for (const body of bodies) ids.push((await client.post("picks", body, options)).id);
  return ids;
}

async function postTogether(client, bodies, options) {
  return (await Promise.all(bodies.map((body) => client.post("picks", body, options)))).map(({ id }) => id);
}

/** Polls and acks until nothing comes. */
async function drain(client, sources = "picks") {
  const all = [];
  for (;;) {
    const taken = await client.poll(sources, many);
    if (taken.length === 0) return all;
    all.push(...texts(taken));
    await Promise.all(taken.map((each) => each.ack()));
  }
}

function skewedClock(offsetMs) {
  const now = () => Date.now() + offsetMs;
  return {
    now,
    at(time, callback) {
      const timer = setTimeout(callback, Math.max(0, time - now()));
      return () => clearTimeout(timer);
    },
  };
}

test("50 groups of 200, through two servers a minute apart, eight readers and random failures, are handled in order", {
  timeout: 600_000,
}, async ({ liveBox: box }) => {
  const servers = [box.server, await box.addServer({ clock: skewedClock(-60_000) })];
  await box.addTopic("picks", "TO_BACKEND", { ...byGroup, lease: "600s", minBackoff: "0s" });
  const devices = servers.map((server) => box.client(box.device.key, { server }));
  const handled = range(50).map(() => []);
  const running = new Set();
  const allHandled = deferred();
  let [left, failures, overlaps, seed] = [50 * 200, 0, 0, 8470];
  const handler = async (delivery) => {
    if (running.has(delivery.group)) overlaps += 1;
    running.add(delivery.group);
    await new Promise(setImmediate);
    running.delete(delivery.group);
    seed = (seed * 48271) % 2147483647;
    if (seed % 20 === 0) throw new Error(`failure ${++failures}`);
    handled[delivery.group].push(Number(delivery.text()));
    if (--left === 0) allHandled.resolve();
  };
  for (const reader of range(8)) {
    box
      .client(box.backend.key, { server: servers[reader % 2] })
      .subscribe("picks", handler, { concurrency: 4, onError() {} });
  }

  await Promise.all(
    range(50).map(async (group) => {
      // Some share a call, and so a segment.
      for (let next = 0, call = 0; next < 200; call++) {
        const numbers = range(Math.min(1 + ((group + call) % 4), 200 - next)).map(() => String(next++));
        await postTogether(devices[call % 2], numbers, { group: String(group) });
      }
    }),
  );
  await allHandled;
  expect(handled).toEqual(range(50).map(() => range(200)));
  expect(overlaps).toBe(0);
  expect(failures).toBeGreaterThan(100);
});

test.for([postApart, postTogether])(
  "no other reader gets a group's next message until the first has ended: %o",
  async (post, { box }) => {
    await box.addTopic("picks", "TO_BACKEND", byGroup);
    const [, second] = await post(box.device, ["a1", "a2"], { group: "a" });
    await box.device.post("picks", "b1", { group: "b" });
    await box.device.post("picks", "none");

    const [first] = await box.backend.poll("picks");
    expect(first).toMatchObject({ body: "a1", group: "a" });
    expect(texts(await box.backend.poll("picks", many))).toEqual(["b1", "none"]);
    expect(await box.backend.getMessage(second)).toMatchObject({ blocked: true });
    await expect(box.backend.call("Assign", { ids: [second], owner: "w" })).rejects.toMatchObject(
      refusal("WRONG_STATE", "waits behind"),
    );

    await first.ack();
    expect(await box.backend.getMessage(second)).toMatchObject({ blocked: false });
    expect(texts(await box.backend.poll("picks", many))).toEqual(["a2"]);
  },
);

test("a failure releases those behind it, which wait out its back-off and count toward no limit", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { ...byGroup, maxDeliveries: 2 });
  const ids = await postTogether(box.device, ["1", "2", "3"]);
  const [one, two, three] = await box.backend.poll("picks", many);
  await one.ack();
  await two.release({ error: "busy" });

  expect(await box.stateOf(three.id)).toBe("READY");
  await expect(three.extend()).rejects.toMatchObject({ reason: "WRONG_STATE" });
  expect(await box.backend.poll("picks")).toEqual([]);
  for (const wait of ["1s", "60s"]) {
    clock.advance(wait);
    expect(texts(await box.backend.poll("picks", many))).toEqual(["2", "3"]);
  }
  clock.advance("60s");
  expect(await Promise.all(ids.map(box.stateOf))).toEqual(["ACKED", "DEAD", "READY"]);
});

test.for([postApart, postTogether])(
  "a dead head holds its group, visibly, until it is redriven or skipped: %o",
  async (post, { box }) => {
    await box.addTopic("picks", "TO_BACKEND", byGroup);
    const [first] = await post(box.device, ["1", "2", "3"]);
    await (await box.backend.poll("picks"))[0].reject("no");
    expect(await box.backend.poll("picks")).toEqual([]);
    expect(await box.statsOf("picks")).toMatchObject({ dead: 1, ready: 2, heldGroups: 1 });

    await box.backend.mailbox.redrive({ filter: { ids: [first] } });
    const [again] = await box.backend.poll("picks");
    expect(again.id).toBe(first);
    await again.reject("still no");

    await box.updateTopic("picks", { skipDead: true });
    const [second] = await box.backend.poll("picks");
    expect(second.text()).toBe("2");
    expect(await box.statsOf("picks")).toMatchObject({ dead: 1, heldGroups: 0 });

    await box.backend.mailbox.redrive({ filter: { ids: [first] } });
    expect(await box.backend.poll("picks")).toEqual([]);
    await second.ack();
    expect(await drain(box.backend)).toEqual(["1", "3"]);
  },
);

test("a delayed message holds its group, an expired or cancelled one does not, and a redrive keeps the order", async ({
  box,
  clock,
}) => {
  await box.addTopic("picks", "TO_BACKEND", byGroup);
  await Promise.all([box.device.post("picks", "later", { delay: "5s" }), box.device.post("picks", "now")]);
  expect(await box.backend.poll("picks")).toEqual([]);
  clock.advance("5s");
  expect(await drain(box.backend)).toEqual(["later", "now"]);

  await postApart(box.device, ["1", "2", "3"], { lifetime: "1s" });
  const [cancelled] = await postApart(box.device, ["4", "5"]);
  await box.device.mailbox.cancelMessages({ ids: [cancelled] });
  clock.advance("1s");
  const [next] = await box.backend.poll("picks", { wait: "1s" });
  expect(next.text()).toBe("5");
  await next.ack();
  await box.backend.mailbox.redrive({ filter: { topics: ["picks"] } });
  expect(await drain(box.backend)).toEqual(["1", "2", "3"]);
});

test("a group whose writer died before it chose a head is found by the sweep", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", byGroup);
  const doomed = await box.addServer();
  doomed.engine.groups.tend = async () => false;
  const [device, backend] = [box.device, box.backend].map(({ key }) => box.client(key, { server: doomed }));
  const sweep = async () => {
    clock.advance("1s");
    await expect.poll(() => box.database.segments.countDocuments({ flag: { $exists: true } })).toBe(0);
  };

  await postApart(device, ["1", "2"]);
  expect(await backend.poll("picks")).toEqual([]);
  await sweep();
  await (await backend.poll("picks"))[0].ack();
  expect(await backend.poll("picks")).toEqual([]);
  await sweep();
  expect(texts(await backend.poll("picks"))).toEqual(["2"]);
});

test("when a post fails for a passing reason, so do its group's later ones, and the repeat keeps the order", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { ...byGroup, maxDepth: 2 });
  const messages = range(5).map((number) => ({
    topic: "picks",
    text: String(number),
    ...(number === 3 && { headers: { h: "" } }),
  }));
  const post = async () =>
    (await box.device.call("Post", { messages, key: "k" })).results.map(({ error }) => error?.reason ?? "stored");
  const full = "ERROR_REASON_MAILBOX_FULL";

  expect(await post()).toEqual(["stored", "stored", full, full, full]);
  await box.updateTopic("picks", { maxDepth: 100 });
  expect(await post()).toEqual(range(5).map(() => "stored"));
  expect(await drain(box.backend)).toEqual(range(5).map(String));
});

test("a write that fails takes its group's later messages with it, and leaves other groups alone", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND", byGroup);
  const { client, segments } = box.database;
  const bulkWrite = client.bulkWrite;
  client.bulkWrite = () => {
    client.bulkWrite = bulkWrite;
    return segments.find({ $unknownOperator: 1 }).toArray();
  };
  // More than one write holds, so that the call's end is written after its start has failed.
  const text = "x".repeat(8350);
  const filler = range(998).map(() => ({ topic: "picks", group: "a", text }));
  const messages = [...filler, { topic: "picks", group: "a", text: "last" }, { topic: "picks", group: "b", text: "b" }];

  const { results } = await box.device.call("Post", { messages });
  expect(results.filter(({ error }) => error?.retryable)).toHaveLength(999);
  expect(await drain(box.backend)).toEqual(["b"]);
  expect(box.logs.splice(0).filter(({ msg }) => msg === "fault")).toHaveLength(1);
});

test("a repeat that is partly known keeps the order of what is new", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND", byGroup);
  const message = (key) => ({ topic: "picks", key, text: key.padEnd(200_000) });
  await box.device.call("Post", { messages: [message("0")] });
  await box.device.call("Post", { messages: [{ topic: "picks", key: "1", text: "1" }] });

  const small = (key) => ({ topic: "picks", key, text: key });
  await box.device.call("Post", { messages: [message("0"), small("1"), small("2"), message("3"), message("4")] });
  expect((await drain(box.backend)).map((text) => text.trim())).toEqual(range(5).map(String));
});

test("an ordered feed gets direct messages and publications in the order of the call", async ({ box }) => {
  await box.updateFeed("scanner", byGroup);
  const destinations = [{ sites: "lyon" }, { sites: "lyon" }, { to: "scanner" }];
  await Promise.all(range(60).map((number) => box.backend.post(destinations[number % 3], String(number))));

  const fetched = [];
  for await (const { id } of box.device.fetch()) fetched.push(id);
  expect(fetched).toHaveLength(1);
  await box.device.endpoint.confirm({ ids: fetched });
  expect(await drain(box.device, feed)).toEqual(range(60).slice(1).map(String));
});

test("the SDK runs groups in parallel, and a slow one leaves room for the others", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND", byGroup);
  await postTogether(box.device, range(100).map(String), { group: "slow" });
  const [handled, unblock] = [[], deferred()];
  box.backend.subscribe("picks", async (delivery) => {
    handled.push(`${delivery.group} ${delivery.text()}`);
    if (delivery.group === "slow") await unblock;
  });
  await expect.poll(() => handled).toEqual(["slow 0"]);

  await postApart(box.device, ["1", "2"], { group: "quick" });
  await expect.poll(() => handled).toEqual(["slow 0", "quick 1", "quick 2"]);
  unblock.resolve();
  await expect.poll(() => handled.slice(3)).toEqual(range(99).map((number) => `slow ${number + 1}`));
});

test("a mailbox is ordered or coalescing, and a message that waits its turn has no owner", async ({ box }) => {
  const both = refusal("INVALID_ARGUMENT", "either ordered or coalescing");
  const latest = { coalescing: "COALESCING_KEEP_LATEST" };
  await expect(box.addTopic("picks", "ANY", { ...byGroup, ...latest })).rejects.toMatchObject(both);
  await box.addTopic("picks", "ANY", byGroup);
  await expect(box.updateTopic("picks", latest)).rejects.toMatchObject(both);
  await expect(box.backend.post("picks", "", { owner: "w" })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "owner"),
  );

  await postApart(box.backend, ["1", "2"]);
  await box.updateTopic("picks", { ordering: "ORDERING_NONE", ...latest });
  expect(texts(await box.backend.poll("picks", many))).toEqual(["1"]);
});

test("a repeated batch that is larger than the depth limit gets further each time that room is made", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND", { ...byGroup, maxDepth: 10 });
  const messages = range(25).map((number) => ({ topic: "picks", key: `${number}`, text: `${number}` }));
  const arrived = [];
  for (const _ of range(3)) {
    await box.device.call("Post", { messages });
    arrived.push(...(await drain(box.backend)));
  }
  expect(arrived).toEqual(range(25).map(String));
});

test("a publication that was cut off is finished by its key's next use, even with other content", async ({ box }) => {
  await box.updateFeed("scanner", byGroup);
  const doomed = await box.addServer();
  doomed.engine.inserter.insertCopies = () => Promise.reject(new Refusal("UNAVAILABLE", "cut off"));
  const publish = (client, body, key) => client.post({ sites: "lyon" }, body, { key }).catch(({ reason }) => reason);

  expect(await publish(box.client(box.backend.key, { server: doomed, retryFor: 0 }), "1", "k")).toBe("UNAVAILABLE");
  expect(await publish(box.backend, "other", "k")).toBe("KEY_REUSED");
  await publish(box.backend, "2");
  expect(await drain(box.device, feed)).toEqual(["1", "2"]);
});

test("with ack on read too, the SDK handles a group's messages one after another, past a failure", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND", { ...byGroup, ackMode: "ACK_MODE_ON_READ" });
  const [, second] = await postApart(box.device, ["1", "2", "3"]);
  const [handled, unblock] = [[], deferred()];
  const handler = async (delivery) => {
    handled.push(delivery.text());
    if (handled.length === 1) throw await unblock;
  };
  box.backend.subscribe("picks", handler, { onError() {} });

  await expect.poll(() => box.stateOf(second)).toBe("LEASED");
  expect(handled).toEqual(["1"]);
  unblock.resolve("failed");
  await expect.poll(() => handled).toEqual(["1", "2", "3"]);
});
