import { fork } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { create, fromBinary, toBinary } from "@bufbuild/protobuf";
import { Client, credentials } from "@grpc/grpc-js";
import { MessageService } from "@messagebox/sdk";
import { MongoClient } from "mongodb";
import { startLocalMongodb } from "../../../server/cli/local-mongodb/start.ts";
import { durations, inParallel, payload } from "../measure.ts";
import { metered, pidIn } from "../processes.ts";
import { fleetSize } from "./enrolled-fleet.ts";

// What the database and the RPC libraries cost with no Messagebox between them.

const size = 256;
const documentsFrom = (first, count) =>
  Array.from({ length: count }, (_, index) => ({ body: payload(first + index, size) }));

async function startMongodb(folder, onStop) {
  const mongodb = await startLocalMongodb(folder);
  onStop(mongodb.stop);
  const client = new MongoClient(mongodb.uri, { writeConcern: { w: "majority", journal: true } });
  onStop(() => client.close());
  return {
    note: "Bare MongoDB: the mongod of `messagebox dev`, journaled majority writes, a document for each message, and no index but _id.",
    collection: await client.db().createCollection("floor"),
    pids: { mongod: pidIn(join(folder, "mongod.pid")) },
  };
}

async function startBareServer(kind, onStop) {
  const child = fork(new URL("bare-server.ts", import.meta.url), [kind], { stdio: ["ignore", 2, 2, "ipc"] });
  const exited = once(child, "exit");
  onStop(() => child.kill() && exited);
  const failed = exited.then(() => Promise.reject(new Error(`the bare ${kind} server has ended`)));
  const [port] = await Promise.race([once(child, "message"), failed]);
  return { port, pids: { server: child.pid } };
}

export const startBareConnect = (_folder, onStop) => startBareServer("connect", onStop);

async function startBareGrpc(_folder, onStop) {
  const { port, pids } = await startBareServer("grpc", onStop);
  const client = new Client(`127.0.0.1:${port}`, credentials.createInsecure(), { "grpc.enable_channelz": 0 });
  onStop(() => client.close());
  const { name, input, output } = MessageService.method.post;
  const post = promisify(client.makeUnaryRequest).bind(
    client,
    `/${MessageService.typeName}/${name}`,
    (request) => Buffer.from(toBinary(input, create(input, request))),
    (bytes) => fromBinary(output, bytes),
  );
  return { post, pids };
}

export const bareWrite = {
  name: "bare MongoDB, one insert",
  start: startMongodb,
  count: 1000,
  run: ({ collection, pids }, count) =>
    durations(pids, count, (number) => collection.insertOne({ body: payload(number, size) })),
};

export const bareBatches = {
  name: "bare MongoDB, 1,000 in flight in batches of 250",
  start: startMongodb,
  count: 50_000,
  run: ({ collection, pids }, count) =>
    metered(pids, count, () =>
      inParallel(Math.ceil(count / 250), 4, (batch) =>
        collection.insertMany(documentsFrom(batch * 250, Math.min(250, count - batch * 250)), { ordered: false }),
      ),
    ),
};

export const bareInsertMany = {
  name: "bare MongoDB, one insertMany",
  start: startMongodb,
  count: fleetSize,
  run({ collection, pids }, count) {
    const documents = documentsFrom(0, count);
    return metered(pids, count, () => collection.insertMany(documents, { ordered: false }));
  },
};

export const bareRpc = {
  name: "bare grpc-js, one call",
  start: startBareGrpc,
  count: 1000,
  run: ({ post, pids }, count) =>
    durations(pids, count, (number) =>
      post({ messages: [{ topic: "floor", body: { case: "data", value: payload(number, size) } }] }),
    ),
};
