import { mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { setTimeout } from "node:timers/promises";
import amqp from "amqplib";
import getPort from "get-port";
import { installFromCondaForge } from "../../server/cli/conda.ts";
import { spawnGuarded } from "../../server/cli/local-mongodb/guard.ts";
import { eventually } from "../support/mongod.ts";
import { ackingTogether } from "./acking-together.ts";
import { mailboxNames } from "./mailbox-names.ts";
import { numberOf } from "./measure.ts";
import { pidIn } from "./processes.ts";

/** A one-node RabbitMQ on loopback, with quorum queues, publisher confirms and manual acks. */
export async function startRabbitmq(folder, onStop) {
  const programs = await installFromCondaForge("rabbitmq-server");
  if (!programs) throw new Error("The benchmark installs RabbitMQ from conda-forge, so it needs micromamba or conda.");
  const [port, distributionPort, epmdPort] = [await getPort(), await getPort(), await getPort()];
  await mkdir(folder);
  const settings = [
    `listeners.tcp.local = 127.0.0.1:${port}`,
    "distribution.listener.interface = 127.0.0.1",
    "log.console = true",
    "log.console.level = warning",
  ];
  await writeFile(join(folder, "rabbitmq.conf"), `${settings.join("\n")}\n`);
  const env = {
    ...process.env,
    HOME: folder,
    PATH: programs + delimiter + process.env.PATH,
    ERL_EPMD_ADDRESS: "127.0.0.1",
    ERL_EPMD_PORT: String(epmdPort),
    RABBITMQ_NODENAME: "bench@localhost",
    RABBITMQ_DIST_PORT: String(distributionPort),
    RABBITMQ_CONFIG_FILE: join(folder, "rabbitmq.conf"),
    RABBITMQ_ENABLED_PLUGINS_FILE: join(folder, "plugins"),
    RABBITMQ_MNESIA_BASE: join(folder, "data"),
    RABBITMQ_PID_FILE: join(folder, "pid"),
    RABBITMQ_LOG_BASE: join(folder, "log"),
  };
  // Erlang would start its own name server, as a daemon that outlives the benchmark.
  onStop(spawnGuarded(join(programs, "epmd"), [], env).stop);
  const broker = spawnGuarded(join(programs, "rabbitmq-server"), [], env);
  onStop(broker.stop);

  const url = `amqp://127.0.0.1:${port}`;
  for (let tries = 0; ; tries++) {
    const probe = await amqp.connect(url).catch(() => undefined);
    if (probe) {
      const { version } = probe.connection.serverProperties;
      await probe.close();
      const pids = { broker: pidIn(env.RABBITMQ_PID_FILE) };
      return {
        note:
          `RabbitMQ ${version}: quorum queues, persistent messages, publisher confirms, and one ack for all that arrive ` +
          "together. AMQP confirms no ack, so a round ends with one round trip through a queue, and all queues are " +
          "then checked to be empty. With many queues, each has the whole window as its prefetch.",
        open: async (name, window, mailboxes) => ({
          pids,
          ...(await openQueues(url, mailboxNames(name, mailboxes), window)),
        }),
      };
    }
    if (tries === 240) throw new Error(`RabbitMQ did not start:\n${broker.output()}`);
    await setTimeout(250);
  }
}

async function openQueues(url, queues, window) {
  // A connection each, as its documentation advises, so that flow control of one spares the other.
  const connections = [await amqp.connect(url, { noDelay: true }), await amqp.connect(url, { noDelay: true })];
  const publisher = await connections[0].createConfirmChannel();
  const consumer = await connections[1].createChannel();
  for (const queue of queues) {
    await publisher.assertQueue(queue, { durable: true, arguments: { "x-queue-type": "quorum" } });
  }
  await consumer.prefetch(window);
  return {
    post: (body) =>
      new Promise((resolve, reject) => {
        const queue = queues[numberOf(body) % queues.length];
        publisher.sendToQueue(queue, body, { persistent: true }, (error) => (error ? reject(error) : resolve()));
      }),
    async consume(onAcked, onArrived) {
      const take = ackingTogether((arrived) => {
        consumer.ack(arrived.at(-1), true);
        for (const { content } of arrived) onAcked(content);
      });
      const onMessage = (message) => {
        onArrived?.(message.content);
        take(message);
      };
      for (const queue of queues) await consumer.consume(queue, onMessage, { consumerTag: queue });
    },
    // A cancellation goes through the queue's log, behind the acks.
    confirmAcks: () => consumer.cancel(queues[0]),
    async close() {
      // What is unacked goes back into its queue when the consumer leaves, and is then counted.
      await connections[1].close();
      for (const queue of queues) {
        const { messageCount } = await eventually(`the consumer of ${queue} to leave`, async () => {
          const state = await publisher.checkQueue(queue);
          return state.consumerCount === 0 && state;
        });
        if (messageCount > 0) throw new Error(`RabbitMQ still has ${messageCount} messages in ${queue}`);
      }
      await connections[0].close();
    },
  };
}
