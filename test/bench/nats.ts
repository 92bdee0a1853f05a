import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { AckPolicy, jetstream, jetstreamManager, StorageType } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import getPort from "get-port";
import { spawnGuarded } from "../../server/cli/local-mongodb/guard.ts";
import { eventually } from "../support/mongod.ts";
import { ackingTogether } from "./acking-together.ts";
import { mailboxNames } from "./mailbox-names.ts";
import { numberOf } from "./measure.ts";
import { findNatsServer } from "./nats-program.ts";
import { pidIn } from "./processes.ts";

const timeout = 60_000;

/** A one-node NATS on loopback, with JetStream on files. */
export async function startNats(folder, onStop) {
  await mkdir(folder);
  const [port, pidFile] = [await getPort(), join(folder, "pid")];
  const args = ["--addr", "127.0.0.1", "--port", String(port), "--jetstream", "--store_dir", folder, "--pid", pidFile];
  const broker = spawnGuarded(await findNatsServer(), args);
  onStop(broker.stop);
  // Its client's documentation advises against a stack trace for each request, where speed matters.
  const dial = () => connect({ servers: `127.0.0.1:${port}`, noAsyncTraces: true, reconnect: false });
  const probe = await eventually("NATS", dial, 30_000).catch((cause) => {
    throw new Error(`NATS did not start:\n${broker.output()}`, { cause });
  });
  const { version } = probe.info;
  await probe.close();
  const pids = { broker: pidIn(pidFile) };
  return {
    note:
      `NATS ${version}: JetStream on files. It does not fsync before it confirms, so a power cut can lose confirmed ` +
      "messages. A durable pull consumer sends one confirmed ack for all that arrive together. Many mailboxes are " +
      "the subjects of one stream, with one consumer.",
    open: async (name, window, mailboxes) => ({ pids, ...(await openStream(dial, name, window, mailboxes)) }),
  };
}

async function openStream(dial, name, window, mailboxes) {
  const connections = [await dial(), await dial()];
  const [publisher, reader] = connections.map((connection) => jetstream(connection, { timeout }));
  const manager = await jetstreamManager(connections[0], { timeout });
  const subjects = mailboxNames(`${name}.box`, mailboxes);
  await manager.streams.add({ name, subjects: [`${name}.*`], storage: StorageType.File });
  await manager.consumers.add(name, { durable_name: name, ack_policy: AckPolicy.All, max_ack_pending: window });
  let messages;
  return {
    post: (body) => publisher.publish(subjects[numberOf(body) % subjects.length], body),
    async consume(onAcked, onArrived) {
      const take = ackingTogether(async (arrived) => {
        await arrived.at(-1).ackAck();
        for (const { data } of arrived) onAcked(data);
      });
      const callback = (message) => {
        onArrived?.(message.data);
        take(message);
      };
      messages = await (await reader.consumers.get(name, name)).consume({ max_messages: window, callback });
    },
    async close() {
      await messages?.close();
      await manager.streams.delete(name);
      await Promise.all(connections.map((connection) => connection.close()));
    },
  };
}
