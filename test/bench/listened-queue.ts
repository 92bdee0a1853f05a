import { once } from "node:events";
import { createServer } from "node:http";
import { setTimeout } from "node:timers/promises";
import { bounded } from "./measure.ts";

const fromBase64 = (data) => Buffer.from(data, "base64");
const unpackers = {
  raw: (body) => [body],
  json: (body) => JSON.parse(body).messages.map(({ data }) => fromBase64(data)),
  xml: (body) => Array.from(String(body).matchAll(/<data encoding="base64">([^<]*)/g), ([, data]) => fromBase64(data)),
};

/** A queue as `flow` takes it, whose reader is a listener in this process. */
export async function openListened(messagebox, name, window, settings) {
  const queue = await messagebox.open(name, window);
  const { admin } = messagebox.admin;
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `http://127.0.0.1:${server.address().port}/`;

  async function backlogGone() {
    while ((await admin.getListener({ name })).listener.status.backlog > 0) await setTimeout(5);
  }

  return {
    ...queue,
    consume(onAcked) {
      server.on("request", (request, response) => {
        const chunks = [];
        request.on("data", (chunk) => chunks.push(chunk));
        request.on("end", () => {
          response.end();
          for (const body of unpackers[settings.packager](Buffer.concat(chunks))) onAcked(body);
        });
      });
      return admin.createListener({ listener: { name, topic: name, url, ...settings } });
    },
    confirmAcks: () => bounded(backlogGone(), () => "the listener's messages were never acked"),
    async close() {
      await queue.close().finally(() => server.close());
    },
  };
}
