import { once } from "node:events";
import { rm } from "node:fs/promises";
import { request } from "node:http";
import { connect as connectHttp2 } from "node:http2";
import { connect as connectTcp } from "node:net";
import { json } from "node:stream/consumers";
import { expect, onTestFinished } from "vitest";
import { startLocalMongodb } from "../server/cli/local-mongodb/start.ts";
import { limits } from "../server/mailbox/limits.ts";
import { Admission } from "../server/rpc/admission.ts";
import { inParallel } from "./bench/measure.ts";
import { startLink } from "./faults/link.ts";
import { deferred, openBox, range, refusal, test } from "./support/box.ts";
import { scratchFolder } from "./support/cli.ts";
import { newDatabaseUri } from "./support/databases.ts";
import { addFleet, subscribeToFeed } from "./support/fleet.ts";
import { openStream } from "./support/stream.ts";

const callerOf = (kind, id, account = "acme") => ({ identity: { _id: id, kind }, account: { id: account } });
const call = { streams: 0, bytes: 0 };
const megabyte = { streams: 0, bytes: 1 << 20 };

/** For each limit: how many calls reach it, and the nth of them. */
const loads = {
  callsPerDevice: [1, () => [callerOf("device", "d"), call]],
  callsPerBackend: [1, () => [callerOf("backend", "b"), call]],
  callsPerAccount: [1, (n) => [callerOf("device", `d${n % 1000}`), call]],
  callsPerServer: [1, (n) => [callerOf("device", `d${n % 1000}`, `a${n % 2}`), call]],
  streamsPerDevice: [1, () => [callerOf("device", "d"), { streams: 1, bytes: 0 }]],
  bytesPerEndpoint: [1 << 20, () => [callerOf("device", "d"), megabyte]],
  bytesPerAccount: [1 << 20, (n) => [callerOf("device", `d${n}`), megabyte]],
  bytesPerServer: [1 << 20, (n) => [callerOf("device", `d${n}`, `a${n}`), megabyte]],
};

test.for(Object.keys(loads))("%s passes at its value, is refused above it by name, and frees up", (name, { clock }) => {
  const [unit, nth] = loads[name];
  const admission = new Admission(clock);
  const count = limits[name] / unit;
  const places = range(count).map((n) => admission.enter(...nth(n)));
  expect(() => admission.enter(...nth(count))).toThrow(`(${name})`);

  places[0].leave();
  places[0].leave();
  admission.enter(...nth(count));
  expect(() => admission.enter(...nth(count))).toThrow(`(${name})`);
});

test.for([
  ["device", "deviceCallsPerSecond"],
  ["backend", "backendCallsPerSecond"],
])("a %s may spend ten seconds of its rate at once, and then keeps to it", ([kind, name], { clock }) => {
  const admission = new Admission(clock);
  const make = (count, id = "noisy") => range(count).map(() => admission.enter(callerOf(kind, id), call).leave());
  for (const seconds of [10, 1, 1]) {
    make(seconds * limits[name]);
    expect(() => make(1)).toThrow(`(${name})`);
    clock.advance("1s");
  }
  make(1, "quiet");
});

test("a device with too many streams gets a refusal with a delay, which the SDK obeys, and others are served", async ({
  box,
}) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const raw = box.generatedClient(box.device.key, { protocol: "grpc-web" });
  const streams = await Promise.all(range(limits.streamsPerDevice).map(() => openStream(raw, { topics: ["jobs"] })));
  await expect(openStream(raw, { topics: ["jobs"] })).rejects.toThrow("streamsPerDevice");
  await (await box.addEndpoint("other", "DEVICE", { site: "lyon" })).subscribe("jobs", () => {}).ready;

  const refusedAt = () => box.logs.filter(({ code }) => code === "ResourceExhausted").map(({ time }) => time);
  const waiting = box.device.subscribe("jobs", () => {}, { onError() {} });
  await expect.poll(refusedAt).toHaveLength(3);
  const [, first, second] = refusedAt();
  expect(second - first).toBeGreaterThanOrEqual(990);
  streams[0].close();
  await waiting.ready;
});

test("a refusal for overload says how long to wait, in its detail and as Retry-After", async ({ box }) => {
  await box.addTopic("jobs", "TO_DEVICE");
  const stop = new AbortController();
  const raw = box.generatedClient(box.device.key);
  const polls = range(limits.callsPerDevice).map(() =>
    raw.poll({ topics: ["jobs"], wait: { seconds: 60n } }, { signal: stop.signal }).catch(() => {}),
  );
  await box.readers(limits.callsPerDevice);

  const response = await fetch(`${box.server.httpUrl}/messagebox.v1.AdminService/GetSettings`, {
    method: "POST",
    headers: { authorization: `Bearer ${box.device.key}`, "content-type": "application/json" },
    body: "{}",
  });
  expect([response.status, response.headers.get("retry-after")]).toEqual([429, "1"]);
  expect((await response.json()).details[0].debug).toMatchObject({ retryable: true, retryDelay: "1s" });
  await Promise.all(range(polls.length).map(() => box.backend.post("jobs", "")));
  await Promise.all(polls);
});

test.for(["endpoint", "account"])(
  "a flood of posts from one %s waits in its own queue, not in front of others'",
  async (whose, { box }) => {
    const other = await box.addAccount("globex");
    for (const admin of [box.admin, other]) await box.addTopic("picks", "TO_BACKEND", {}, admin);
    const keys = whose === "endpoint" ? [box.device.key] : await addFleet(box.database, 40);
    const quiet = whose === "endpoint" ? box.admin : other;
    await quiet.post("picks", "");

    const { client } = box.database;
    const [bulkWrite, gate, written] = [client.bulkWrite.bind(client), deferred(), []];
    client.bulkWrite = (operations, options) =>
      gate.then(() => {
        written.push(...operations.flatMap(({ document }) => document?.sizes ?? []));
        return bulkWrite(operations, options);
      });
    const message = { topic: "picks", body: { case: "data", value: new Uint8Array(1 << 20) } };
    const clients = keys.map((key) => box.generatedClient(key));
    const flood = range(40).map((number) => clients[number % clients.length].post({ messages: [message] }));
    await expect.poll(() => box.server.gateway.openCalls).toBe(40);
    const small = quiet.post("picks", "x");
    await expect.poll(() => box.server.gateway.openCalls).toBe(41);
    gate.resolve();

    await Promise.all([small, ...flood]);
    expect(written.indexOf(1)).toBeLessThanOrEqual(24);
  },
);

test("with the database down, calls fail as unavailable and /readyz says so, and service resumes by itself", async () => {
  const folder = await scratchFolder();
  const mongodb = await startLocalMongodb(folder);
  const port = Number(new URL(mongodb.uri).port);
  const link = await startLink(() => ({ port, kind: "server" }));
  const box = await openBox({ mongodbUri: newDatabaseUri(mongodb.uri).replace(`:${port}/`, `:${link.port}/`) });
  onTestFinished(async () => {
    await box.close().then(mongodb.stop).finally(link.close);
    await rm(folder, { recursive: true });
  });
  await box.addTopic("picks", "TO_BACKEND");
  const handled = [];
  await box.backend.subscribe("picks", (delivery) => handled.push(delivery.text()), { onError() {} }).ready;
  const readiness = async () => (await fetch(`${box.server.httpUrl}/readyz`)).status;
  const post = () => box.device.call("Post", { messages: [{ topic: "picks", text: "raw", key: "k" }] });

  for (const fault of ["cut", "stall"]) {
    const heal = link[fault]("server");
    const patient = box.device.post("picks", fault);
    await expect(post()).rejects.toMatchObject(refusal("UNAVAILABLE", "database is unavailable"));
    await expect.poll(() => box.server.engine.availability.outage).toBeDefined();
    expect(await readiness()).toBe(503);
    await expect(post()).rejects.toMatchObject({ status: 503 });

    heal();
    await patient;
    await expect.poll(readiness).toBe(200);
    await expect.poll(() => handled).toContain(fault);
  }
});

test("connections that say nothing or fall silent are cut, and so is a request that never ends", async ({ box }) => {
  const hasty = await box.addServer({ patience: { greetingMs: 150, requestMs: 60_000, silenceMs: 600 } });
  const isCut = (url, text) =>
    new Promise((resolve) => {
      const socket = connectTcp(Number(new URL(url).port), "127.0.0.1");
      socket
        .on("error", () => {})
        .on("close", resolve)
        .resume()
        .write(text);
    });
  await Promise.all([isCut(hasty.httpUrl, ""), isCut(hasty.grpcUrl, ""), isCut(hasty.httpUrl, "POST / HTTP/1.1\r\n")]);

  const server = await box.addServer({ patience: { greetingMs: 60_000, requestMs: 300, silenceMs: 60_000 } });
  const session = connectHttp2(server.grpcUrl);
  const headers = {
    ":method": "POST",
    ":path": "/messagebox.v1.MessageService/Post",
    "content-type": "application/grpc",
  };
  const unfinished = session.request({ ...headers, authorization: `Bearer ${box.device.key}` }).on("error", () => {});
  unfinished.write(Buffer.of(0, 0, 0, 0, 9));
  const [trailers] = await once(unfinished, "response").finally(() => session.destroy());
  expect(decodeURIComponent(trailers["grpc-message"])).toBe("the request took too long to arrive");
});

test("uploads that never end count toward their endpoint's bytes, until they are given up", async ({ box }) => {
  const headers = { authorization: `Bearer ${box.device.key}`, "content-type": "application/json" };
  const [refused, chunk] = [deferred(), Buffer.alloc(7 << 20, " ")];
  const uploads = range(19).map(() => {
    const upload = request(`${box.server.httpUrl}/messagebox.v1.MessageService/Post`, { method: "POST", headers });
    upload
      .on("error", () => {})
      .on("response", refused.resolve)
      .write(chunk);
    return upload;
  });
  expect(await json(await refused)).toMatchObject({ message: expect.stringContaining("bytesPerEndpoint") });

  for (const upload of uploads) upload.destroy();
  await box.device.send("erp", new Uint8Array(1 << 20));
});

test("while 10,000 devices connect to a server that has just started, a back-end's calls go on", {
  timeout: 600_000,
}, async ({ liveBox: box }) => {
  await box.addTopic("picks", "ANY");
  const keys = await addFleet(box.database, 10_000);
  const server = await box.addServer();
  const backend = box.client(box.backend.key, { server, retryFor: 0 });
  const sessions = range(50).map(() => connectHttp2(server.grpcUrl));
  onTestFinished(() => void sessions.map((session) => session.destroy()));

  let [connected, servedMeanwhile] = [0, 0];
  const storm = inParallel(keys.length, 2000, (number) =>
    subscribeToFeed(sessions[number % 50], keys[number]).then(() => connected++),
  );
  while (connected < keys.length) {
    await backend.post("picks", "");
    await (await backend.poll("picks"))[0].ack();
    if (connected < keys.length) servedMeanwhile += 1;
  }
  await storm;
  await box.readers(keys.length, server);
  expect(servedMeanwhile).toBeGreaterThan(0);
});

test.for(["grpc", "grpc-web"])(
  "a rolling restart under load shows users of the SDK no error, over %s",
  async (protocol, { liveBox: box }) => {
    for (const topic of ["picks", "stock"]) await box.addTopic(topic, "ANY");
    const servers = [await box.addServer(), await box.addServer()];
    const portOf = (server) => Number(new URL(protocol === "grpc" ? server.grpcUrl : server.httpUrl).port);
    let [inService, dealt] = [[0, 1], 0];
    const balancer = await startLink(() => ({ port: portOf(servers[inService[dealt++ % inService.length]]) }));
    const url = `http://127.0.0.1:${balancer.port}`;
    const clients = range(4).map(() =>
      box.client(box.backend.key, { protocol, server: { grpcUrl: url, httpUrl: url } }),
    );
    const [errors, handled, posted] = [[], new Set(), []];
    const onError = (error) => errors.push(error);
    for (const client of clients) {
      client.subscribe("picks", (delivery) => handled.add(delivery.id), { onError });
      client.respond("stock", (request) => request.text(), { onError });
    }
    let isRolling = true;
    const load = clients.map(async (client) => {
      while (isRolling) {
        posted.push((await client.post("picks", "")).id);
        expect((await client.request("stock", "sku")).text()).toBe("sku");
      }
    });
    const someMore = (from = posted.length) => expect.poll(() => posted.length).toBeGreaterThan(from + 20);

    for (const number of [0, 1, 0, 1]) {
      await someMore();
      inService = [1 - number];
      await servers[number].stop();
      servers[number] = await box.addServer();
      inService = [0, 1];
    }
    isRolling = false;
    await Promise.all(load);
    await expect.poll(() => handled).toEqual(new Set(posted));
    await Promise.all(clients.map((client) => client.close()));
    balancer.close();
    expect(errors).toEqual([]);
  },
);
