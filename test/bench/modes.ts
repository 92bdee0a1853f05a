import { once } from "node:events";
import { createServer } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Coalescing, Direction, Ordering } from "@messagebox/sdk";
import { MongoClient } from "mongodb";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { runCli } from "../support/cli.ts";
import { inParallel, payload, throughput } from "./measure.ts";

const [size, window] = [256, 1000];
const ordered = { ordering: Ordering.BY_GROUP };

/** Ordered and coalescing mailboxes, listeners and capture. */
export async function modes(messagebox) {
  const rows = {};
  const record = (name, rate) => {
    rows[name] = { "a second": Math.round(rate) };
  };
  const flow = async (name, count, options) =>
    record(name, await throughput(await messagebox.open(name, window, "grpc", options), { count, size, window }));

  await flow("plain", 100_000);
  await flow("ordered, one group", 100_000, { settings: ordered });
  await flow("ordered, 100 groups", 30_000, {
    settings: ordered,
    optionsOf: (number) => ({ group: `${number % 100}` }),
  });
  record("ordered, one group, a backlog of lone posts", await drainLonePosts(messagebox, 1000));
  record("coalescing, posts over 100 records", await coalesce(messagebox, 20_000));
  for (const [packager, count] of Object.entries({ json: 100_000, xml: 100_000, raw: 10_000 })) {
    record(`listener, ${packager}`, await push(messagebox, packager, count));
  }
  for (const [name, rate] of Object.entries(await capture(messagebox, 20_000))) record(`capture, ${name}`, rate);
  return { title: `Messages of ${size} bytes`, rows };
}

async function rateOf(count, work) {
  const startedAt = performance.now();
  await work();
  return count / ((performance.now() - startedAt) / 1000);
}

async function drainLonePosts(messagebox, count) {
  const queue = await messagebox.open("lone", window, "grpc", { settings: ordered });
  await inParallel(count, 1, (number) => queue.post(payload(number, size)));
  return throughput({ ...queue, post: async () => {} }, { count, size, window });
}

async function coalesce(messagebox, count) {
  const options = {
    settings: { coalescing: Coalescing.KEEP_LATEST },
    optionsOf: (number) => ({ record: `${number % 100}` }),
  };
  const queue = await messagebox.open("coalescing", window, "grpc", options);
  const rate = await rateOf(count, () => inParallel(count, window, (number) => queue.post(payload(number, size))));
  const [{ ready }] = (await messagebox.admin.mailbox.getStats({ topics: ["coalescing"] })).mailboxes;
  if (ready !== 100) throw new Error(`${ready} messages wait for 100 records`);
  await queue.close();
  return rate;
}

/** From the first post to the last request. */
async function push(messagebox, packager, count) {
  const queue = await messagebox.open(packager, window);
  let onBody;
  const server = createServer(async (request, response) => {
    const body = await buffer(request);
    response.end();
    if (packager === "raw") return onBody(body);
    for (const [, data] of String(body).matchAll(/(?:"data":"|<data encoding="base64">)([^"<]*)/g)) {
      onBody(Buffer.from(data, "base64"));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const listener = { name: packager, topic: packager, packager, url: `http://127.0.0.1:${server.address().port}/` };
  const consume = (callback) => {
    onBody = callback;
    return messagebox.admin.admin.createListener({ listener });
  };
  return throughput({ ...queue, consume }, { count, size, window }).finally(() => server.close());
}

/** From the command's start until a backlog of changes is stored. */
async function capture(messagebox, count) {
  const mongodb = await startLocalMongodb(join(messagebox.folder, "application"));
  const client = new MongoClient(mongodb.uri, { writeConcern: { w: "majority" } });
  const backend = messagebox.client("backend");
  await backend.endpoint.setSubscriptions({ subscriptions: [{ type: "record.saved" }] });
  await messagebox.createTopic("captured", Direction.ANY, ordered);
  const env = { MESSAGEBOX_CAPTURE_URI: mongodb.uri, MESSAGEBOX_KEY: messagebox.keys.admin };
  const ways = {
    "to an ordered topic": [["--topic", "captured"], { topics: ["captured"] }],
    "published to a feed": [["--publish"], { feed: true }],
  };
  const rates = {};
  try {
    for (const [name, [args, mailbox]] of Object.entries(ways)) {
      const objects = await client.db().createCollection(name);
      const state = join(messagebox.folder, `${name}.json`);
      const start = () =>
        runCli(["capture", "--collection", name, "--url", messagebox.urls.grpcUrl, "--state", state, ...args], env);
      const first = start();
      await first.prints("stderr", /Watching/).finally(first.stop);
      await objects.insertMany(Array.from({ length: count }, (_, number) => ({ data: payload(number, size) })));
      const run = start();
      const allStored = async () => {
        while ((await backend.mailbox.getStats(mailbox)).mailboxes[0].ready < count) {
          const ended = await Promise.race([setTimeout(250), run.exited]);
          if (ended) throw new Error(`capture has ended:\n${ended.stderr}`);
        }
      };
      rates[name] = await rateOf(count, allStored).finally(run.stop);
    }
  } finally {
    await client.close();
    await mongodb.stop();
  }
  return rates;
}
