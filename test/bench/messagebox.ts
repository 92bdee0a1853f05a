import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { connect, Direction } from "@messagebox/sdk";
import { anyPorts, runCli } from "../support/cli.ts";
import { mailboxNames } from "./mailbox-names.ts";
import { inParallel, numberOf } from "./measure.ts";
import { memoryOf, pidIn } from "./processes.ts";

/** `messagebox dev` on its default settings, used through the built SDK. */
export async function startMessagebox(folder, onStop) {
  const server = runCli(["dev", "--data-dir", folder, ...anyPorts, "--listener-allow", "127.0.0.1"]);
  onStop(server.stop);
  const urls = await server.serving();
  const keys = JSON.parse(await readFile(join(folder, "credentials.json"), "utf8"));
  const pids = { server: server.pid, mongod: pidIn(join(folder, "mongodb/mongod.pid")) };

  function client(role, protocol = "grpc") {
    const box = connect({ url: protocol === "grpc" ? urls.grpcUrl : urls.httpUrl, key: keys[role], protocol });
    onStop(() => box.close());
    return box;
  }
  const admin = client("admin");

  async function createTopic(name, direction = Direction.TO_BACKEND, settings = {}) {
    await admin.admin.createTopic({ topic: { name, direction, settings } });
  }

  const kept = new Set();

  /** A queue as `flow` takes it. Its topics are deleted with it, unless `isKept` leaves them for the next round. */
  async function open(name, window, protocol = "grpc", { settings, optionsOf, mailboxes = 1, isKept } = {}) {
    const topics = mailboxNames(name, mailboxes);
    const eachTopic = (work) => inParallel(mailboxes, 8, (index) => work(topics[index]));
    if (!kept.has(name)) await eachTopic((topic) => createTopic(topic, undefined, settings));
    if (isKept) kept.add(name);
    const [device, backend] = [client("device", protocol), client("backend", protocol)];
    return {
      pids,
      post(body) {
        const number = numberOf(body);
        return device.post(topics[number % mailboxes], body, optionsOf?.(number));
      },
      consume(onAcked, onArrived) {
        // Like a handler that leaves the ack to the SDK, it returns without waiting for it.
        const handler = (delivery) => {
          const body = delivery.bytes();
          onArrived?.(body);
          void delivery.ack().then(() => onAcked(body));
        };
        return backend.subscribe(topics, handler, { concurrency: window, maxUnacked: window }).ready;
      },
      async close() {
        await Promise.all([device.close(), backend.close()]);
        if (!isKept) await eachTopic((topic) => admin.admin.deleteTopic({ name: topic }));
      },
    };
  }

  const memory = async (field) => memoryOf(server.pid, field);

  return { name: "Messagebox", memory, open, pids, urls, keys, folder, admin, client, createTopic };
}
