import assert from "node:assert/strict";
import { feed } from "@messagebox/sdk";
import { inParallel, payload } from "../measure.ts";
import { mebibyte, neighbours, siteName, topicName } from "./fill.ts";

const bodySizes = { "256 B": 256, "1 MiB": mebibyte };

/** A row for each size of body. */
export function bySize(call, row) {
  return Object.fromEntries(
    Object.entries(bodySizes).map(([label, bytes]) => [`${call}, ${label}`, (given) => row(given, bytes)]),
  );
}

function polling(box, sources, count, options) {
  return async () => assert.equal((await box.poll(sources, { ...options, maxMessages: count })).length, count);
}

/** A topic with a thousand messages, which were posted together. */
const batchIn = (props) => props.topic({ holding: 1000 });

export const messageCalls = {
  ...bySize("Post", async ({ backend, props }, bytes) => {
    const topic = await props.topic();
    return () => backend.post(topic, payload(0, bytes));
  }),
  "Post, 1,000 at once": async ({ backend, props }) => {
    const topic = await props.topic();
    return () => inParallel(1000, 1000, (number) => backend.post(topic, payload(number, 256)));
  },
  "Post, to the deep topic":
    ({ backend }) =>
    () =>
      backend.post("deep", payload(0, 256)),
  "Post, to one device":
    ({ backend, props }) =>
    () =>
      backend.send(props.anyDevice(), payload(0, 256)),
  "Post, to two devices":
    ({ backend, props }) =>
    () =>
      backend.send([props.anyDevice(), "device"], payload(0, 256)),
  "Post, one to each of 1,000 devices":
    ({ backend, props }) =>
    () =>
      inParallel(1000, 1000, (number) => backend.send(props.anyDevice(), payload(number, 256))),
  "Post, to a site":
    ({ backend, props }) =>
    () =>
      backend.post({ sites: siteName(props.size, 1) }, payload(0, 256)),
  "Post, 1 MiB to a tenth of the devices":
    ({ backend }) =>
    () =>
      backend.publish("news", payload(0, mebibyte)),

  ...bySize("Poll", async ({ backend, props }, bytes) =>
    polling(backend, (await props.message(backend, bytes)).topic, 1),
  ),
  "Poll, 1,000 at once": async ({ backend, props }) => polling(backend, await batchIn(props), 1000),
  "Poll, the deep topic":
    ({ backend, props }) =>
    async () => {
      const [delivery] = await backend.poll("deep");
      props.onClear(() => delivery.release());
    },
  "Poll, a device's first call":
    ({ props, protocol }) =>
    async () => {
      const [delivery] = await props.asDevice(props.anyDevice(), protocol).poll(feed);
      props.onClear(() => delivery.release());
    },
  "Poll, 100 topics":
    ({ backend, props }) =>
    async () => {
      const [delivery] = await backend.poll(Array.from({ length: 100 }, (_, number) => topicName(props.size, number)));
      props.onClear(() => delivery.release());
    },
  "Poll, and ack, 100 of a batch one by one": async ({ backend, props }) => {
    const topic = await batchIn(props);
    return () => inParallel(100, 1, async () => (await backend.poll(topic))[0].ack());
  },
  ...Object.fromEntries(
    Object.keys(neighbours).map((topic) => [
      `Poll, beside ${topic} messages`,
      async ({ backend, props }) => {
        await backend.post(topic, payload(0, 256));
        return async () => {
          const [delivery] = await backend.poll(topic);
          props.onClear(() => delivery.ack());
        };
      },
    ]),
  ),

  "Subscribe, until it is open": async ({ backend, props }) => {
    const topic = await props.topic();
    return () => {
      const subscription = backend.subscribe(topic, () => {});
      props.onClear(() => subscription.stop());
      return subscription.ready;
    };
  },
  ...bySize("Subscribe, post to handler", async ({ backend, props }, bytes) => {
    const topic = await props.topic();
    let subscription;
    const handled = new Promise((resolve) => {
      subscription = backend.subscribe(topic, () => resolve());
    });
    props.onClear(() => subscription.stop());
    await subscription.ready;
    return () => Promise.all([backend.post(topic, payload(0, bytes)), handled]);
  }),

  ...bySize("Ack", async ({ backend, props }, bytes) => {
    const delivery = await props.delivery(backend, bytes);
    return () => delivery.ack();
  }),
  "Ack, every other one of 1,000": async ({ backend, props }) => {
    const deliveries = await backend.poll(await batchIn(props), { maxMessages: 1000 });
    return () => Promise.all(deliveries.map((delivery, index) => index % 2 && delivery.ack()));
  },
  Release: async ({ backend, props }) => {
    const delivery = await props.delivery(backend);
    return () => delivery.release();
  },
  Extend: async ({ backend, props }) => {
    const delivery = await props.delivery(backend);
    return () => delivery.extend("5m");
  },

  ...bySize("Request", async ({ device, props }, bytes) => {
    const topic = await props.answeredTopic();
    return () => device.request(topic, payload(0, bytes));
  }),
  Respond: async ({ backend, device, props }) => {
    const [request] = await backend.poll((await props.request(device)).topic);
    return () => request.respond(payload(0, 256));
  },
  GetResponse: async ({ backend, device, props }) => {
    const { topic, id } = await props.request(device);
    await (await backend.poll(topic))[0].respond(payload(0, 256));
    return () => device.getResponse(id);
  },
};
