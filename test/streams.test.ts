import { Agent, request as httpRequest } from "node:http";
import { describe, expect } from "vitest";
import { grpcLink } from "../sdk/grpc-link.ts";
import { duration, MessageService } from "../sdk/node.ts";
import { Rpc } from "../sdk/rpc.ts";
import { inParallel } from "./bench/measure.ts";
import { protocols, range, test } from "./support/box.ts";
import { bodies, openStream } from "./support/stream.ts";

test.beforeEach(({ box }) => box.addTopic("picks", "TO_BACKEND").then(() => {}));

const subscribe = (box, request = {}, options = {}) =>
  openStream(box.generatedClient(box.backend.key, options), { topics: ["picks"], ...request });
const post = (box, count, body = String) =>
  Promise.all(range(count).map((number) => box.device.post("picks", body(number))));
const ack = (client, deliveries) => client.call("Ack", { receipts: deliveries.map(({ receipt }) => receipt) });

test("one stream reads many mailboxes, and a pattern takes in a topic that is made later", async ({ box }) => {
  await box.addTopic("lyon/counts", "TO_BACKEND");
  const stream = await subscribe(box, { topics: ["picks", "*/counts"] });
  await box.addTopic("oslo/counts", "TO_BACKEND");

  for (const topic of ["picks", "lyon/counts", "oslo/counts"]) await box.admin.post(topic, topic);
  expect(bodies(await stream.take(3)).sort()).toEqual(["lyon/counts", "oslo/counts", "picks"]);
});

test("a stream pauses at its cap of messages, and goes on as acks arrive through any server", async ({ box }) => {
  await post(box, 10);
  const stream = await subscribe(box, { maxUnackedMessages: 3 });
  const first = await stream.take(3);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 3, ready: 7 });

  await ack(box.backend, first.slice(0, 1));
  expect(bodies(await stream.take(1))).toEqual(["3"]);
  await ack(box.client(box.backend.key, { server: await box.addServer() }), first.slice(1));
  expect(bodies(await stream.take(2))).toEqual(["4", "5"]);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 3, ready: 4 });
});

test("a stream pauses at its cap of bytes, and a larger message still gets through", async ({ box }) => {
  const stream = await subscribe(box, { maxUnackedBytes: 250 });
  await post(box, 5, (number) => "x".repeat(number === 3 ? 1000 : 100));
  const first = await stream.take(3);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 3, ready: 2 });

  await ack(box.backend, first);
  expect(bodies(await stream.take(1))[0]).toHaveLength(1000);
  expect(await box.statsOf("picks")).toMatchObject({ leased: 1, ready: 1 });
});

test("a lapsed lease frees a full stream", async ({ box, clock }) => {
  await post(box, 1);
  const stream = await subscribe(box, { maxUnackedMessages: 1 });
  await stream.take(1);

  clock.advance("60s");
  expect(await stream.take(1)).toMatchObject([{ attempt: 2 }]);
});

test("a stream resumes more leases than it has room for, before anything new", async ({ box }) => {
  await post(box, 6);
  const held = await box.backend.poll("picks", { maxMessages: 5, reader: "r" });
  const stream = await subscribe(box, { reader: "r", resume: true, maxUnackedMessages: 2 });

  const received = [];
  for (const _ of range(3)) await ack(box.backend, received[received.push(await stream.take(2)) - 1]);
  expect(
    received
      .flat()
      .slice(0, 5)
      .map(({ receipt }) => receipt),
  ).toEqual(held.map(({ receipt }) => receipt));
  expect(bodies(received.flat()).at(-1)).toBe("5");
});

test.for(["the same", "another"])(
  "a reader's old stream gets nothing more once it opens one on %s server",
  async (where, { box }) => {
    const old = await subscribe(box, { reader: "r" });
    const bystander = await box.addEndpoint("other", "BACKEND");
    await box.addTopic("counts", "TO_BACKEND");
    const untouched = await openStream(box.generatedClient(bystander.key), { topics: ["counts"], reader: "r" });
    await post(box, 1);
    const [before] = await old.take(1);

    const server = where === "another" ? await box.addServer() : box.server;
    const fresh = await subscribe(box, { reader: "r", resume: true }, { server });
    await box.device.post("picks", "after");
    expect(await fresh.take(2)).toMatchObject([{ receipt: before.receipt }, { message: { body: { value: "after" } } }]);
    expect(await old.ending()).toEqual({ message: expect.stringContaining("newer stream"), deliveries: [] });
    await box.device.post("counts", "still here");
    expect(bodies(await untouched.take(1))).toEqual(["still here"]);
  },
);

test("releasing by reader ends its stream and frees all that it holds", async ({ box }) => {
  await post(box, 3);
  await box.backend.poll("picks", { reader: "other" });
  const stream = await subscribe(box, { reader: "r" });
  await stream.take(2);

  await box.backend.call("Release", { reader: "r" });
  expect((await stream.ending()).deliveries).toEqual([]);
  expect(await box.statsOf("picks")).toMatchObject({ ready: 2, leased: 1, lastHour: { failed: 0n } });
});

describe.each(protocols)("over %s", (protocol) => {
  test("an idle stream gets heartbeats", async ({ box, clock }) => {
    const stream = await subscribe(box, { heartbeat: duration("5s") }, { protocol });
    for (const _ of range(2)) {
      clock.advance("5s");
      expect(await stream.nextFrame()).toEqual([]);
    }
  });

  test("a reader that stops reading is given no more than its cap and the network's buffers", async ({
    box,
    clock,
  }) => {
    const photo = crypto.getRandomValues(new Uint8Array(65_536));
    await post(box, 40, () => Buffer.concat(range(16).map(() => photo)));
    const stream = await subscribe(
      box,
      { maxUnackedBytes: 4 << 20, lease: duration("1s") },
      { protocol, acceptCompression: [] },
    );
    const delivered = async () => Number((await box.statsOf("picks")).lastDay.delivered);

    // Each lapse would let an unbounded server lease four more mebibytes to it.
    for (const _ of range(60)) {
      clock.advance("1s");
      await delivered();
      await box.backend.poll("picks", { maxMessages: 1, lease: "1s" });
    }
    expect((await delivered()) - 60).toBeLessThanOrEqual(32);

    stream.close();
    await box.readers(0);
    expect(box.server.gateway.openCalls).toBe(0);
    expect(box.server.engine.watch.size).toBe(0);
  });
});

test("after 10,000 opened and dropped streams, waiters and timers are back to none", async ({ box, clock }) => {
  const timersBefore = clock.timers;
  const rpc = new Rpc({ url: box.server.grpcUrl, key: box.backend.key }, (url) => grpcLink(url));
  const agent = new Agent();
  const overGrpc = async (request) => {
    for await (const _ of rpc.stream(MessageService.method.subscribe, request, new AbortController().signal)) return;
  };
  const overConnect = (request) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${box.backend.key}`, "content-type": "application/connect+json" };
      const json = Buffer.from(JSON.stringify(request));
      const call = httpRequest(`${box.server.httpUrl}/messagebox.v1.MessageService/Subscribe`, {
        method: "POST",
        headers,
        agent,
      });
      call.on("error", reject).on("response", (response) => response.once("data", () => resolve(call.destroy())));
      call.end(Buffer.concat([Buffer.of(0, 0, 0, 0, json.length), json]));
    });
  await post(box, 200);

  await inParallel(10_000, 100, (number) => {
    const request = { topics: ["picks"], maxUnackedMessages: 1, reader: number % 4 < 2 ? `r${number}` : "" };
    // Node ends an HTTP/2 connection after 1,000 quick cancellations, and a client then tries again.
    return number % 2 === 0 ? rpc.retry(() => overGrpc(request)) : overConnect(request);
  });

  const { gateway, engine } = box.server;
  await expect
    .poll(() => ({
      calls: gateway.openCalls,
      ...engine.dispatcher.load,
      watched: engine.watch.size,
      timers: clock.timers,
    }))
    .toEqual({ calls: 0, readers: 0, lines: 0, watched: 0, timers: timersBefore });
  rpc.close();
});
