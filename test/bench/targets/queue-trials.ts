import { randomUUID } from "node:crypto";
import { Coalescing, Direction, Ordering } from "@messagebox/sdk";
import { openListened } from "../listened-queue.ts";
import { durations, flow, inParallel, latencies, numberOf, payload } from "../measure.ts";
import { startMessagebox } from "../messagebox.ts";
import { startNats } from "../nats.ts";
import { metered } from "../processes.ts";
import { startRabbitmq } from "../rabbitmq.ts";

const [size, window] = [256, 1000];
/** Groups, records, or messages in a listener's batch. */
const spread = 100;

/** The same trial for Messagebox and for each peer. `run` gets a queue. */
function onEachSystem(label, { count, mailboxes }, run) {
  const queueName = label.replaceAll(/\W+/g, "-");
  const peer = (name, start) => ({
    name: `${name}, ${label}`,
    isPeer: true,
    start,
    count,
    run: async (broker, scaledCount) => run(await broker.open(queueName, window, mailboxes), scaledCount),
  });
  return {
    ours: {
      name: `Messagebox, ${label}`,
      start: startMessagebox,
      count,
      run: async (messagebox, scaledCount) =>
        run(await messagebox.open(queueName, window, "grpc", { mailboxes, isKept: true }), scaledCount),
    },
    peers: [peer("RabbitMQ", startRabbitmq), peer("NATS (no fsync)", startNats)],
  };
}

function flows(label, options) {
  return onEachSystem(label, options, (queue, count) => flow(queue, { size, window, ...options, count }));
}

export const small = flows("256 B", { count: 150_000 });
export const large = flows("1 KiB", { count: 100_000, size: 1024 });
export const backlog = flows("backlog", { count: 1_000_000, isBacklog: true });
export const manyMailboxes = flows("500 mailboxes", { count: 30_000, mailboxes: 500 });

/** The next message is posted only when the one before is confirmed and acked. */
export const postToHandler = onEachSystem("post to handler", { count: 1000 }, async (queue, count) => {
  let arrivedAt;
  let onAcked;
  await queue.consume(
    () => onAcked(),
    () => {
      arrivedAt = performance.now();
    },
  );
  const result = await latencies(queue.pids, count, async (number) => {
    const body = payload(number, size);
    const acked = new Promise((resolve) => {
      onAcked = resolve;
    });
    const startedAt = performance.now();
    await Promise.all([queue.post(body), acked]);
    return arrivedAt - startedAt;
  });
  await queue.confirmAcks?.();
  await queue.close();
  return result;
});

export const requestToResponse = {
  name: "Messagebox, request to response",
  start: startMessagebox,
  count: 1000,
  async run(messagebox, count) {
    const topic = `requests-${randomUUID()}`;
    await messagebox.createTopic(topic, Direction.REQUEST);
    const [device, backend] = [messagebox.client("device"), messagebox.client("backend")];
    await backend.respond(topic, (request) => request.bytes()).ready;
    const result = await durations(messagebox.pids, count, async (number) => {
      const response = await device.request(topic, payload(number, size));
      if (numberOf(response.bytes()) !== number) throw new Error(`request ${number} got another's response`);
    });
    await Promise.all([device.close(), backend.close()]);
    return result;
  },
};

export const ordered = {
  name: `Messagebox, ordered on ${spread} groups`,
  start: startMessagebox,
  count: 30_000,
  async run(messagebox, count) {
    const queue = await messagebox.open("ordered", window, "grpc", {
      settings: { ordering: Ordering.BY_GROUP },
      optionsOf: (number) => ({ group: `${number % spread}` }),
    });
    const expected = Array.from({ length: spread }, (_, group) => group);
    let outOfOrder = 0;
    const onArrived = (body) => {
      const number = numberOf(body);
      if (number !== expected[number % spread]) outOfOrder += 1;
      expected[number % spread] = number + spread;
    };
    const result = await flow(queue, { count, size, window, onArrived });
    if (outOfOrder > 0) throw new Error(`${outOfOrder} messages arrived out of order`);
    return result;
  },
};

/** Every post counts, once each record's latest message has been read and acked. */
export const coalescing = {
  name: `Messagebox, coalescing on ${spread} records`,
  start: startMessagebox,
  count: 30_000,
  async run(messagebox, count) {
    const queue = await messagebox.open("coalescing", window, "grpc", {
      settings: { coalescing: Coalescing.KEEP_LATEST },
      optionsOf: (number) => ({ record: `${number % spread}` }),
    });
    const backend = messagebox.client("backend");
    const read = [];
    const result = await metered(queue.pids, count, async () => {
      await inParallel(count, window, (number) => queue.post(payload(number, size)));
      for (;;) {
        const taken = await backend.poll("coalescing", { maxMessages: window });
        if (taken.length === 0) return;
        await Promise.all(taken.map((delivery) => delivery.ack()));
        read.push(...taken.map((delivery) => numberOf(delivery.bytes())));
      }
    });
    if (new Set(read).size !== Math.min(spread, count) || read.some((number) => number < count - spread)) {
      throw new Error(`the ${read.length} messages that were read are not the latest of each record`);
    }
    await Promise.all([queue.close(), backend.close()]);
    return result;
  },
};

export const listenerPush = {
  name: `Messagebox, listener with batches of ${spread}`,
  start: startMessagebox,
  count: 100_000,
  async run(messagebox, count) {
    const queue = await openListened(messagebox, "pushed", window, { packager: "json", batchSize: spread });
    return flow(queue, { count, size, window });
  },
};
