import { describe, expect } from "vitest";
import { deferred, protocols, range, refusal, test, texts } from "./support/box.ts";

describe.each(protocols)("over %s", (protocol) => {
  const endpoint = async (box, name, kind, site) =>
    box.client((await box.addEndpoint(name, kind, { site })).key, { protocol });

  test("devices of one site post four messages, and their back-end has 24 hours to read them", async ({
    box,
    clock,
  }) => {
    await box.addTopic("lyon/General", "TO_BACKEND", { lifetime: "86400s" });
    const backend = await endpoint(box, "wms", "BACKEND", "lyon");
    const posted = [];
    for (const number of range(4)) {
      const device = await endpoint(box, `device-${number}`, "DEVICE", "lyon");
      posted.push(await device.post("./General", `scan ${number}`, { headers: { job: `J${number}` } }));
    }

    clock.advance(86_400_000 - 1);
    const read = await backend.poll("./General", { maxMessages: 3 });
    expect(read).toMatchObject(
      range(3).map((number) => ({
        id: posted[number].id,
        topic: "lyon/General",
        sender: `device-${number}`,
        site: "lyon",
        headers: { job: `J${number}` },
        body: `scan ${number}`,
      })),
    );
    await Promise.all(read.map((delivery) => delivery.ack()));

    clock.advance(1);
    expect(await backend.poll("./General")).toEqual([]);
    expect(await box.stateOf(posted[3].id)).toBe("EXPIRED");
  });

  test("two back-ends each read their own topic from several sites, for 24 and 48 hours", async ({ box, clock }) => {
    await box.addTopic("DeliveryConf", "TO_BACKEND", { lifetime: "86400s" });
    await box.addTopic("DeliveryExcept", "TO_BACKEND", { lifetime: "172800s" });
    const [billing, claims] = [await endpoint(box, "billing", "BACKEND"), await endpoint(box, "claims", "BACKEND")];
    for (const site of ["lyon", "oslo", "lyon"]) {
      const device = await endpoint(box, crypto.randomUUID(), "DEVICE", site);
      await device.post("DeliveryConf", `confirmed in ${site}`);
      await device.post("DeliveryExcept", `failed in ${site}`);
    }

    clock.advance("23h");
    expect(texts(await billing.poll("DeliveryConf", { maxMessages: 2 }))).toEqual([
      "confirmed in lyon",
      "confirmed in oslo",
    ]);
    clock.advance("1h");
    expect(await billing.poll("DeliveryConf")).toEqual([]);
    clock.advance("23h");
    expect(texts(await claims.poll("DeliveryExcept", { maxMessages: 2 }))).toEqual([
      "failed in lyon",
      "failed in oslo",
    ]);
    clock.advance("1h");
    expect(await claims.poll("DeliveryExcept")).toEqual([]);
  });

  test("a back-end posts to two routes, each read by its own device, for 24 hours and 30 minutes", async ({
    box,
    clock,
  }) => {
    const [anna, bert] = [
      await endpoint(box, "van-1", "DEVICE", "lyon"),
      await endpoint(box, "van-2", "DEVICE", "oslo"),
    ];
    await box.addTopic("Route 123", "TO_DEVICE", { lifetime: "86400s", readers: ["van-1"] });
    await box.addTopic("Route 456", "TO_DEVICE", { lifetime: "1800s", readers: ["van-2"] });
    const backend = box.client(box.backend.key, { protocol });
    for (const route of ["Route 123", "Route 456"]) {
      for (const stop of [1, 2]) await backend.post(route, `${route}, stop ${stop}`);
    }

    await expect(anna.poll("Route 456")).rejects.toMatchObject(refusal("PERMISSION_DENIED", "names its readers"));
    clock.advance("29m");
    expect(texts(await bert.poll("Route 456"))).toEqual(["Route 456, stop 1"]);
    clock.advance("1m");
    expect(await bert.poll("Route 456")).toEqual([]);
    clock.advance("23h");
    expect(texts(await anna.poll("Route 123"))).toEqual(["Route 123, stop 1"]);
    clock.advance("30m");
    expect(await anna.poll("Route 123")).toEqual([]);
  });

  test("three devices take the next job from one topic when they need one, for five days", async ({ box, clock }) => {
    await box.addTopic("Jobs", "TO_DEVICE", { lifetime: "432000s" });
    const backend = box.client(box.backend.key, { protocol });
    await Promise.all(range(4).map((job) => backend.post("Jobs", { job })));

    for (const number of range(3)) {
      clock.advance("39h");
      const [job] = await (await endpoint(box, `picker-${number}`, "DEVICE", "lyon")).poll("Jobs");
      expect(job.json()).toEqual({ job: number });
      await job.ack();
    }
    expect(await box.statsOf("Jobs")).toMatchObject({ ready: 1 });
    clock.advance("3h");
    expect(await box.client(box.device.key, { protocol }).poll("Jobs")).toEqual([]);
  });

  test("a device asks, and a back-end's response comes back to it", async ({ box }) => {
    await box.addTopic("stock", "REQUEST");
    box.client(box.backend.key, { protocol }).respond("stock", (request) => ({ sku: request.json().sku, left: 7 }));

    const response = await box.client(box.device.key, { protocol }).request("stock", { sku: "A-1" });
    expect(response.json()).toEqual({ sku: "A-1", left: 7 });
  });

  test("a waiting poll and a subscription each get a message as soon as it is posted", async ({ box }) => {
    await box.addTopic("polled", "TO_BACKEND");
    await box.addTopic("streamed", "TO_BACKEND");
    const [backend, device] = [box.backend, box.device].map(({ key }) => box.client(key, { protocol }));
    const streamed = deferred();
    await backend.subscribe("streamed", streamed.resolve).ready;
    const polled = backend.poll("polled", { wait: "1m" });
    await box.readers(2);

    await Promise.all([device.post("polled", "one"), device.post("streamed", "two")]);
    expect(texts([...(await polled), await streamed])).toEqual(["one", "two"]);
  });

  test("bodies and headers arrive as they were sent", async ({ box }) => {
    await box.addTopic("Livraison-é", "TO_BACKEND");
    const [backend, device] = [box.backend, box.device].map(({ key }) => box.client(key, { protocol }));
    const headers = Object.fromEntries([
      ["__proto__", "kept"],
      ["a.b", "$set"],
      ["émoji", "🚚\0"],
      ["empty", ""],
    ]);
    const sent = [
      "",
      "\uFEFFwith a mark",
      "$bodies",
      "🚚\0\r\n",
      new Uint8Array(),
      Uint8Array.from(range(256)),
      undefined,
    ];
    // The accent is typed as a separate mark here, as macOS does.
    await Promise.all(
      sent.map((body) => device.post("Livraison-e\u0301", body, { headers, type: "t", tags: ["x", ""], ref: "$r" })),
    );

    const received = await backend.poll("Livraison-é", { maxMessages: 10 });
    expect(received.map(({ body }) => body)).toEqual(sent);
    for (const message of received) {
      expect(Object.entries(message.headers).sort()).toEqual(Object.entries(headers).sort());
      expect(message).toMatchObject({ type: "t", tags: ["x", ""], ref: "$r" });
    }
  });
});
