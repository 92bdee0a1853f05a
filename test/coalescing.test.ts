import { expect } from "vitest";
import { feed } from "../sdk/node.ts";
import { range, test, texts } from "./support/box.ts";

const many = { maxMessages: 1000 };
const mode = (name) => ({ coalescing: `COALESCING_KEEP_${name}` });
const save = (client, record, body, options) => client.post("saves", body, { record, ...options });

test.for(["LATEST", "FIRST"])(
  "keep %s: 1,000 saves of 10 records through two servers at once make 10 deliveries",
  async (name, { box }) => {
    await box.addTopic("saves", "ANY", mode(name));
    const clients = [box.backend, box.client(box.backend.key, { server: await box.addServer() })];
    const results = [];
    await Promise.all(
      range(10).map(async (record) => {
        const saveThrough = async (server, body) => results.push(await save(clients[server], `r${record}`, body));
        await saveThrough(record % 2, "first");
        await Promise.all(
          range(14).map(async (lane) => {
            for (const _ of range(7)) await saveThrough(lane % 2, "between");
          }),
        );
        await saveThrough(record % 2, "latest");
      }),
    );

    const deliveries = await box.backend.poll("saves", many);
    expect(deliveries.map(({ record, body }) => `${record} ${body}`).sort()).toEqual(
      range(10).map((record) => `r${record} ${name.toLowerCase()}`),
    );
    await Promise.all(deliveries.map((each) => each.ack()));
    expect(await box.backend.poll("saves", many)).toEqual([]);
    expect(results).toHaveLength(1000);
    expect(
      results.filter(({ coalesced }) => coalesced === { LATEST: "tookPlace", FIRST: "dropped" }[name]),
    ).toHaveLength(990);
    expect(await box.statsOf("saves")).toMatchObject({ ready: 0 });
  },
);

test("the latest content takes the first one's place, and each post keeps its key and fate", async ({ box, clock }) => {
  await box.addTopic("saves", "ANY", mode("LATEST"));
  const first = await save(box.backend, "a", "a1", { key: "a1" });
  clock.advance("1s");
  await save(box.backend, "b", "b1");
  await Promise.all(["x", "x"].map((body) => box.backend.post("saves", body)));
  clock.advance("1s");
  const later = await Promise.all(["a2", "a3"].map((body) => save(box.backend, "a", body)));

  expect([first, ...later].map(({ coalesced }) => coalesced)).toEqual([undefined, "tookPlace", "tookPlace"]);
  expect(await save(box.backend, "a", "a1", { key: "a1" })).toEqual({ id: first.id, duplicate: true });
  for (const { id } of [first, later[0]]) {
    expect(await box.admin.call("GetMessage", { id })).toMatchObject({ state: "MESSAGE_STATE_REPLACED" });
  }
  expect(JSON.stringify(await box.database.segments.distinct("bodies"))).not.toMatch(/a1|a2/);
  expect(texts(await box.backend.poll("saves", many))).toEqual(["a3", "b1", "x", "x"]);
  expect((await box.statsOf("saves")).lastHour).toMatchObject({ posted: 6n, replaced: 2n });
});

test.for(["LATEST", "FIRST"])(
  "keep %s: a leased message is left alone, and the newer one waits for it",
  async (name, { box }) => {
    await box.addTopic("saves", "ANY", mode(name));
    await save(box.backend, "a", "old");
    const [old] = await box.backend.poll("saves");

    expect(await save(box.backend, "a", "new")).not.toHaveProperty("coalesced");
    expect(await box.backend.poll("saves")).toEqual([]);
    await old.ack();
    expect(texts(await box.backend.poll("saves", many))).toEqual(["new"]);
  },
);

test.for(["release", "reject", "lapse"])(
  "keep latest: after a %s the newer message replaces the older",
  async (how, { box, clock }) => {
    await box.addTopic("saves", "ANY", { ...mode("LATEST"), skipDead: true });
    await save(box.backend, "a", "old");
    const [old] = await box.backend.poll("saves");
    await save(box.backend, "a", "new");

    if (how === "lapse") clock.advance("60s");
    else await old[how]({ error: "failed" });
    await expect.poll(() => box.stateOf(old.id)).toBe("REPLACED");
    expect(texts(await box.backend.poll("saves", { ...many, wait: "10s" }))).toEqual(["new"]);
    expect(await box.backend.mailbox.redrive({ filter: { topics: ["saves"] } })).toMatchObject({ redriven: 0 });
  },
);

test("keep first: a message that failed goes before the newer one, which is not dropped in its favour", async ({
  box,
  clock,
}) => {
  await box.addTopic("saves", "ANY", mode("FIRST"));
  await save(box.backend, "a", "old");
  await (await box.backend.poll("saves"))[0].release({ error: "failed" });
  expect(await save(box.backend, "a", "new")).not.toHaveProperty("coalesced");
  expect(await box.backend.poll("saves")).toEqual([]);

  clock.advance("1s");
  const [old] = await box.backend.poll("saves", many);
  await old.ack();
  expect(texts([old, ...(await box.backend.poll("saves", many))])).toEqual(["old", "new"]);
});

test.for(["apart", "together"])("keep first never drops a message of another type, posted %s", async (how, { box }) => {
  await box.addTopic("saves", "ANY", mode("FIRST"));
  const posts = [];
  for (const [number, type] of ["update", "update", "delete", "update", "update"].entries()) {
    posts.push(save(box.backend, "a", `${type} ${number}`, { type }));
    if (how === "apart") await posts.at(-1);
  }
  const coalesced = (await Promise.all(posts)).map((posted) => posted.coalesced);
  expect(coalesced).toEqual([undefined, "dropped", undefined, undefined, "dropped"]);

  for (const expected of ["update 0", "delete 2", "update 3"]) {
    const taken = await box.backend.poll("saves", many);
    expect(texts(taken)).toEqual([expected]);
    await taken[0].ack();
  }
});

test("keep first: the kept message lives as long, and comes as soon, as the dropped one would have", async ({
  box,
  clock,
}) => {
  await box.addTopic("saves", "ANY", { ...mode("FIRST"), lifetime: "100s" });
  await save(box.backend, "a", "expiring");
  await save(box.backend, "b", "delayed", { delay: "1d" });
  clock.advance("99s");
  for (const record of ["a", "b"]) await save(box.backend, record, "dropped");

  clock.advance("99s");
  expect(texts(await box.backend.poll("saves", many)).sort()).toEqual(["delayed", "expiring"]);
});

test("a device's records are its own, while back-ends share theirs", async ({ box }) => {
  await box.addTopic("saves", "TO_BACKEND", mode("LATEST"));
  const other = await box.addEndpoint("other", "DEVICE", { site: "lyon" });
  await save(box.device, "a", "scanner's");
  await save(other, "a", "other's");
  expect(texts(await box.backend.poll("saves", many))).toEqual(["scanner's", "other's"]);

  await box.updateFeed("scanner", mode("LATEST"));
  const crm = await box.addEndpoint("crm", "BACKEND");
  await box.backend.send("scanner", "erp's", { record: "a" });
  await crm.post({ sites: "lyon" }, "crm's", { record: "a" });
  expect(texts(await box.device.poll(feed, many))).toEqual(["crm's"]);
  const { id } = await box.backend.post({ sites: "lyon" }, "1", { record: "b" });
  await box.backend.post({ sites: "lyon" }, "2", { record: "b" });
  expect(await box.backend.mailbox.rollCall({ id })).toMatchObject({ replaced: 1, waiting: 1 });
});

test.for(["LATEST", "FIRST"])(
  "keep %s: with readers at work, the last save of each record is never lost",
  async (name, { liveBox: box }) => {
    await box.addTopic("saves", "ANY", { ...mode(name), minBackoff: "0s" });
    const clients = [box.backend, box.client(box.backend.key, { server: await box.addServer() })];
    const [source, copy] = [new Map(), new Map()];
    let [handled, regressions] = [0, 0];
    for (const client of clients) {
      const handler = ({ record, body }) => {
        if (++handled % 7 === 0) throw new Error("failed");
        // Under keep-first a message only says that the record is worth reading again.
        const version = name === "FIRST" ? source.get(record) : Number(body);
        if (version < copy.get(record)) regressions += 1;
        copy.set(record, version);
      };
      client.subscribe("saves", handler, { onError() {} });
    }

    await Promise.all(
      range(10).map(async (record) => {
        for (const version of range(40)) {
          source.set(`r${record}`, version);
          await save(clients[version % 2], `r${record}`, String(version));
        }
      }),
    );
    await expect.poll(() => box.statsOf("saves")).toMatchObject({ ready: 0, leased: 0, delayed: 0, dead: 0 });
    expect(copy).toEqual(source);
    expect(regressions).toBe(0);
  },
);

test.for(["LATEST", "FIRST"])("keep %s: neither of two coalesced posts can be cancelled", async (name, { box }) => {
  await box.addTopic("saves", "ANY", mode(name));
  for (const { id } of [await save(box.backend, "a", "1"), await save(box.backend, "a", "2")]) {
    await expect(box.backend.mailbox.cancelMessages({ ids: [id] })).rejects.toMatchObject({ reason: "TOO_LATE" });
  }
});
