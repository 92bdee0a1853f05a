import { expect } from "vitest";
import { deferred, range, test } from "./support/box.ts";

test("16 readers on two servers take 20,000 messages: each is acked once, and none is held by two", async ({
  liveBox: box,
}) => {
  const total = 20_000;
  await box.addTopic("picks", "TO_BACKEND");
  const servers = [box.server, await box.addServer()];
  const deliveries = new Map();
  const takenByReader = range(16).map(() => 0);
  const allAcked = deferred();
  let acked = 0;
  async function handle(reader, delivery) {
    deliveries.set(delivery.text(), [...(deliveries.get(delivery.text()) ?? []), delivery.attempt]);
    takenByReader[reader] += 1;
    await delivery.ack();
    if (++acked === total) allAcked.resolve();
  }
  const post = (from) =>
    Promise.all(
      range(4).map(async (poster) => {
        const device = box.client(box.device.key, { server: servers[poster % 2] });
        for (const batch of range(25)) {
          await Promise.all(
            range(100).map((offset) => device.post("picks", String(from + poster * 2500 + batch * 100 + offset))),
          );
        }
      }),
    );

  // Half wait as a backlog, and half are posted while the readers run.
  await post(0);
  const stopping = new AbortController();
  const readers = range(16).map(async (reader) => {
    const client = box.client(box.backend.key, { server: servers[reader % 2] });
    if (reader < 8) return client.subscribe("picks", (delivery) => handle(reader, delivery), { lease: "10m" }).ready;
    while (!stopping.signal.aborted) {
      const options = { maxMessages: 37, wait: "1m", lease: "10m", signal: stopping.signal };
      const taken = await client
        .poll("picks", options)
        .catch((error) => (error.reason === "CANCELLED" ? [] : Promise.reject(error)));
      await Promise.all(taken.map((delivery) => handle(reader, delivery)));
    }
  });
  await Promise.all([post(total / 2), allAcked]);
  stopping.abort();
  await Promise.all(readers);

  expect(deliveries.size).toBe(total);
  expect([...deliveries].filter(([, attempts]) => String(attempts) !== "1")).toEqual([]);
  expect(Math.min(...takenByReader)).toBeGreaterThan(0);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
});

test("a reader wakes for a message that is posted through another server", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const other = await box.addServer();
  const waiting = box.client(box.backend.key, { server: other }).poll("picks", { wait: "1m" });
  await box.readers(1, other);

  await box.device.post("picks", "4711");
  expect(await waiting).toMatchObject([{ body: "4711" }]);
});

test("the rescan finds a ready message of which no hint was given", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await box.device.post("picks", "4711");
  const hidden = await box.database.segments.findOneAndDelete({});
  const waiting = box.backend.poll("picks", { wait: "5m" });
  await box.readers(1);
  await box.backend.poll("picks");

  // It bears this server's version, so the change stream skips it.
  await box.database.segments.insertOne(hidden);
  clock.advance("2s");
  expect(await waiting).toMatchObject([{ body: "4711" }]);
});

test("one topic's backlog does not starve another that is read by the same poll", async ({ box }) => {
  for (const name of ["lyon/picks", "oslo/picks"]) await box.addTopic(name, "TO_BACKEND");
  await Promise.all(["lyon", "oslo"].flatMap((site) => range(60).map(() => box.admin.post(`${site}/picks`, site))));

  const sites = new Set();
  for (const _ of range(50)) sites.add((await box.backend.poll("*/picks"))[0].text());
  expect([...sites].sort()).toEqual(["lyon", "oslo"]);
  expect(await box.backend.poll(["lyon/picks", "oslo/picks"], { maxMessages: 1000 })).toHaveLength(70);
});

test("a poll without a wait is never empty while a backlog lasts, however two servers compete", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  for (const _ of range(400)) await box.device.post("picks", "");
  const servers = [box.server, await box.addServer()];

  const readers = range(8).map(async (reader) => {
    const backend = box.client(box.backend.key, { server: servers[reader % 2] });
    for (const _ of range(40)) expect(await backend.poll("picks")).toHaveLength(1);
  });
  await Promise.all(readers);
});
