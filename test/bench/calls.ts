import { Direction } from "@messagebox/sdk";
import { inParallel, payload, throughput, timeOf } from "./measure.ts";

const protocols = ["grpc", "grpc-web", "connect"];
const mebibyte = 1024 * 1024;

/** One call at a time through the SDK, over each protocol. */
export async function calls(messagebox) {
  const rows = {};
  for (const protocol of protocols) {
    const record = (name, value) => {
      rows[name] = { ...rows[name], [protocol]: Number(value.toFixed(value < 100 ? 1 : 0)) };
    };
    const [device, backend] = ["device", "backend"].map((role) => messagebox.client(role, protocol));
    const [topic, requests] = [`calls-${protocol}`, `requests-${protocol}`];
    await messagebox.createTopic(topic);
    await messagebox.createTopic(requests, Direction.REQUEST);

    for (const [label, size, runs] of [
      ["256 B", 256, 400],
      ["1 MiB", mebibyte, 15],
    ]) {
      const taken = [];
      record(`post, ${label}`, await timeOf(runs, (run) => device.post(topic, payload(run, size))));
      record(`poll, ${label}`, await timeOf(runs, async () => taken.push(...(await backend.poll(topic)))));
      record(`get message, ${label}`, await timeOf(runs, (run) => backend.getMessage(taken[run].id)));
      record(`ack, ${label}`, await timeOf(runs, (run) => taken[run].ack()));
    }

    await inParallel(1000, 1000, (number) => device.post(topic, payload(number, 256)));
    const page = { filter: { topics: [topic] }, pageSize: 1000 };
    record("list 1,000 messages", await timeOf(10, () => backend.mailbox.listMessages(page)));
    record("stats of a topic", await timeOf(50, () => backend.mailbox.getStats({ topics: [topic] })));
    record("poll and ack one of a batch", await timeOf(1000, async () => (await backend.poll(topic))[0].ack()));

    let arrived;
    const worker = backend.subscribe(topic, () => arrived());
    const responder = backend.respond(requests, (request) => request.bytes());
    await Promise.all([worker.ready, responder.ready]);
    const postAndWait = (run) =>
      new Promise((resolve, reject) => {
        arrived = resolve;
        device.post(topic, payload(run, 256)).catch(reject);
      });
    record("post to handler", await timeOf(400, postAndWait));
    record("request to response", await timeOf(400, (run) => device.request(requests, payload(run, 256))));
    await Promise.all([device.close(), backend.close()]);

    const queue = await messagebox.open(`flow-${protocol}`, 1000, protocol);
    record("messages a second, 256 B", await throughput(queue, { count: 50_000, size: 256, window: 1000 }));
  }
  return { title: "Through the SDK: median milliseconds, unless the row says otherwise", rows };
}
