import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { Direction, Ordering } from "@messagebox/sdk";
import { MongoClient } from "mongodb";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { runCli } from "../support/cli.ts";
import { openListened } from "./listened-queue.ts";
import { inParallel, payload, throughput } from "./measure.ts";

const [size, window] = [256, 1000];
const ordered = { ordering: Ordering.BY_GROUP };

/** One ordered group, lone posts, a small window, the other packagers, and capture. */
export async function modes(messagebox) {
  const rows = {};
  const record = (name, rate) => {
    rows[name] = { "a second": Math.round(rate) };
  };

  const oneGroup = await messagebox.open("one group", window, "grpc", { settings: ordered });
  record("ordered, one group", await throughput(oneGroup, { count: 100_000, size, window }));
  record("ordered, one group, a backlog of lone posts", await drainLonePosts(messagebox, 1000, ordered));
  record("plain, a backlog of lone posts", await drainLonePosts(messagebox, 10_000));
  const defaultWindow = 32;
  const modest = await messagebox.open("modest", defaultWindow);
  record("plain, 32 in flight", await throughput(modest, { count: 30_000, size, window: defaultWindow }));
  for (const [packager, count] of Object.entries({ xml: 100_000, raw: 10_000 })) {
    const queue = await openListened(messagebox, packager, window, { packager });
    record(`listener, ${packager}`, await throughput(queue, { count, size, window }));
  }
  for (const [name, rate] of Object.entries(await capture(messagebox, 20_000))) record(`capture, ${name}`, rate);
  return { title: `Messages of ${size} bytes`, rows };
}

async function rateOf(count, work) {
  const startedAt = performance.now();
  await work();
  return count / ((performance.now() - startedAt) / 1000);
}

async function drainLonePosts(messagebox, count, settings) {
  const queue = await messagebox.open("lone", window, "grpc", { settings });
  await inParallel(count, 1, (number) => queue.post(payload(number, size)));
  return throughput({ ...queue, post: async () => {} }, { count, size, window });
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
