import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Coalescing, connect, Direction, duration, EndpointKind, feed, Ordering } from "@messagebox/sdk";
import { randomOf } from "./random.ts";

const leaseMs = 4000;
const patient = { lease: duration(leaseMs), minBackoff: duration(50), maxBackoff: duration(200), maxFailures: 1000 };
const ordered = { ...patient, ordering: Ordering.BY_GROUP };
const topics = {
  polled: patient,
  streamed: patient,
  ordered,
  coalescing: { ...patient, coalescing: Coalescing.KEEP_LATEST },
  pushed: ordered,
  asked: patient,
};
/** The first one's feed is ordered. */
const deviceNames = ["device-0", "device-1", "device-2"];
const range = (count) => [...Array(count).keys()];
const now = () => performance.now();

export const mailboxes = { topics: Object.keys(topics), feeds: deviceNames };

/** Posts, reads and asks through the SDK, and writes down what each caller saw, in the form that `check` takes. */
export async function startWorkload({ cluster, adminKey, seed }, onStop) {
  const history = { posts: [], handlings: [], requests: [] };
  const [writing, reading] = [new AbortController(), new AbortController()];
  let clientsMade = 0;
  function client(key, retryFor = "3s") {
    const protocol = clientsMade++ % 3 === 2 ? "grpc-web" : "grpc";
    const box = connect({ url: protocol === "grpc" ? cluster.grpcUrl : cluster.httpUrl, key, protocol, retryFor });
    onStop(() => box.close());
    return box;
  }
  const admin = client(adminKey, "2m");
  const keys = await prepareAccount(admin);
  const recorder = { history, random: randomOf(seed, "handlers") };
  await admin.admin.createListener({
    listener: { name: "hook", topic: "pushed", url: await startReceiver(recorder, onStop), timeout: duration("2s") },
  });

  const options = { heartbeat: "1s", onError() {} };
  for (const _ of range(3)) {
    const reader = client(keys.erp);
    reader.subscribe(["streamed", "ordered", "coalescing"], (delivery) => handle(recorder, delivery), options);
    reader.respond(
      "asked",
      (request) => handle(recorder, request, () => request.respond(`re ${request.text()}`)),
      options,
    );
  }
  for (const name of deviceNames) client(keys[name]).subscribe(feed, (delivery) => handle(recorder, delivery), options);
  const pollers = range(3).map(() => keepPolling(recorder, client(keys.erp), reading.signal));

  const writers = [];
  function keepWriting(name, write) {
    const [box, random] = [client(keys.erp), randomOf(seed, name)];
    const run = async () => {
      for (let number = 0; !writing.signal.aborted; await setTimeout(random.between(0, 120))) {
        await Promise.all(range(random.pick([1, 1, 2, 5])).map(() => write(box, `${name} ${number++}`, random)));
      }
    };
    writers.push(run());
  }
  const post = (...args) => postAndRecord(history, ...args);
  for (const lane of range(2)) {
    for (const topic of ["polled", "streamed"])
      keepWriting(`${topic}-${lane}`, (box, body) => post(box, topic, [topic], body));
    for (const topic of ["ordered", "pushed"]) {
      keepWriting(`${topic}-${lane}`, (box, body, random) =>
        post(box, topic, [topic], body, { group: `g${random.between(1, 6)}` }),
      );
    }
    keepWriting(`saves-${lane}`, (box, body, random) =>
      post(box, "coalescing", ["coalescing"], body, { record: `r${random.between(1, 6)}` }),
    );
  }
  keepWriting("feeds", (box, body, random) => {
    const [to, group] = [random.pick([undefined, ...deviceNames]), `g${random.between(1, 6)}`];
    return post(box, to ? { to } : { sites: "site" }, to ? [to] : deviceNames, body, { group });
  });
  keepWriting("asks", (box, body) => askAndRecord(history, box, body));

  return {
    history,
    admin,
    orderedMailboxes: ["ordered", "pushed", deviceNames[0]],
    stopWriting: () => Promise.all([writing.abort(), ...writers]),
    stopReading: () => Promise.all([reading.abort(), ...pollers]),
  };
}

async function prepareAccount({ admin }) {
  await admin.createSite({ site: { name: "site" } });
  for (const [name, settings] of Object.entries(topics)) {
    await admin.createTopic({ topic: { name, direction: Direction.ANY, settings } });
  }
  const devices = deviceNames.map((name, number) => ({
    name,
    kind: EndpointKind.DEVICE,
    site: "site",
    feedSettings: number === 0 ? ordered : patient,
  }));
  const keys = {};
  for (const endpoint of [{ name: "erp", kind: EndpointKind.BACKEND }, ...devices]) {
    keys[endpoint.name] = (await admin.createEndpoint({ endpoint })).key;
  }
  return keys;
}

/** An error that may pass, a time-out among them, says nothing of whether the message was stored. */
const outcomeOf = (error) => (error.retryable || error.reason === "INTERNAL" ? "unknown" : "refused");

async function postAndRecord({ posts }, box, destination, reaches, body, options) {
  const entry = { body, mailboxes: reaches, ...options, startAt: now() };
  posts.push(entry);
  const result = await box.post(destination, body, { ...options, ref: body }).then(
    ({ id }) => ({ outcome: "confirmed", id }),
    (error) => ({ outcome: outcomeOf(error), reason: error.reason }),
  );
  Object.assign(entry, result, { endAt: now() });
}

async function askAndRecord({ posts, requests }, box, body) {
  const entry = { body, mailboxes: ["asked"], isRequest: true, startAt: now() };
  posts.push(entry);
  const result = await box.request("asked", body, { wait: "2s", ref: body }).then(
    (response) => ({ outcome: "ANSWERED", response: response.text() }),
    (error) => ({ outcome: error.id ? error.reason : "unknown" }),
  );
  Object.assign(entry, { outcome: result.outcome === "unknown" ? "unknown" : "confirmed", endAt: now() });
  requests.push({ body, ...result });
}

/** Fails one in twenty, and records whether the ack of the others was confirmed. */
async function handle({ history, random }, delivery, finish = () => delivery.ack(), leasedAfter = undefined) {
  const { id, topic, feed, attempt, receipt } = delivery;
  const isFailure = random.chance(0.05);
  const entry = { mailbox: topic || feed, body: delivery.text(), id, attempt, receipt, isFailure, startAt: now() };
  history.handlings.push(entry);
  if (leasedAfter) {
    // Held for a while, so that a second holder would show.
    await setTimeout(random.between(0, 100));
    entry.heldUntil = Math.min(now(), leasedAfter + leaseMs);
  }
  const settling = isFailure ? delivery.release({ error: "a random failure" }) : finish();
  entry.isAcked = await settling.then(
    () => !isFailure,
    () => false,
  );
}

async function keepPolling(recorder, box, signal) {
  while (!signal.aborted) {
    const askedAt = now();
    const deliveries = await box
      .poll("polled", { maxMessages: 20, wait: "1s", signal })
      .catch(() => setTimeout(100, []));
    await Promise.all(deliveries.map((delivery) => handle(recorder, delivery, undefined, askedAt)));
  }
}

async function startReceiver({ history, random }, onStop) {
  const server = createServer(async (request, response) => {
    const { messages = [] } = await json(request).catch(() => ({}));
    const isFailure = random.chance(0.02);
    for (const { topic, text, id, attempt } of messages) {
      history.handlings.push({ mailbox: topic, body: text, id, attempt, isFailure, startAt: now() });
    }
    response.writeHead(isFailure ? 503 : 200).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onStop(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}
