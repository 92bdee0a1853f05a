import { createHash } from "node:crypto";
import { Direction, EndpointKind } from "@messagebox/sdk";
import { inParallel, payload } from "../measure.ts";

export const mebibyte = 1024 * 1024;

/** The large size leaves room below the limit of 1,000 topics for those that the rows create. */
export const sizes = {
  small: { sites: 2, topics: 10, devices: 100, messages: 20_000, lines: 2000 },
  large: { sites: 100, topics: 950, devices: 100_000, messages: 10_000_000, lines: 200_000 },
};

export const siteName = (size, number) => `site-${number % size.sites}`;
export const topicName = (size, number) => `${siteName(size, number % size.topics)}/topic-${number % size.topics}`;
export const deviceName = (number) => `unit-${number}`;
export const keyOf = (name) => `mbx_${createHash("sha256").update(name).digest("base64url")}`;
export const allSites = (size) => Array.from({ length: size.sites }, (_, number) => siteName(size, number));

/** Topics that each hold a twentieth of the messages, all in the state that they are named for. */
export const neighbours = {
  delayed: { post: { delay: "30d" } },
  leased: { take: (number) => ({ hold: true, owner: `worker-${number % 100}` }) },
  dead: { settings: { maxDeliveries: 1 }, take: () => ({}), settle: (delivery) => delivery.release() },
  expired: { post: { lifetime: 1 } },
  acked: { take: () => ({}), settle: (delivery) => delivery.ack() },
};

/** The steps that fill an empty server through its own calls, by the names of their rows. */
export function fillSteps(messagebox, size) {
  const { admin, endpoint } = messagebox.admin;
  const backends = [messagebox.client("backend"), messagebox.client("backend")];
  const share = (fraction) => Math.round(size.messages * fraction);
  const post = (count, topicOf, optionsOf) =>
    inParallel(count, 4000, (number) =>
      backends[Math.floor(number / 1000) % 2].post(topicOf(number), payload(number, 64), optionsOf?.(number)),
    );

  return {
    "create the sites and topics": async () => {
      await inParallel(size.sites, 16, (number) => admin.createSite({ site: { name: siteName(size, number) } }));
      await inParallel(size.topics, 16, (number) => messagebox.createTopic(topicName(size, number), Direction.ANY));
    },

    "enrol the devices": async () => {
      // Four connections, since a server reads only 32 calls without a key at a time.
      await inParallel(size.sites, 4, async (first) => {
        const enrollmentCode = { site: siteName(size, first), maxUses: size.devices };
        const { code } = await admin.createEnrollmentCode({ enrollmentCode });
        const box = messagebox.client("device");
        await inParallel(size.devices / size.sites, 32, (number) => {
          const name = deviceName(first + number * size.sites);
          return box.endpoint.enroll({ code, name, key: keyOf(name) });
        });
        await box.close();
      });
    },

    "subscribe a tenth of the devices": () =>
      inParallel(size.devices / 10, 200, (number) =>
        endpoint.setSubscriptions({ endpoint: deviceName(number), subscriptions: [{ type: "news" }] }),
      ),

    "create the routes, back-ends and listeners": async () => {
      await inParallel(size.devices / 100, 16, (number) => {
        const [sender, receiver] = [0, 1].map((next) => ({
          who: { case: "endpoint", value: deviceName(number + next) },
        }));
        return admin.createRoute({ route: { sender, receiver, type: "chat" } });
      });
      await inParallel(size.sites, 16, async (number) => {
        const name = `wms-${number}`;
        await admin.createEndpoint({ endpoint: { name, kind: EndpointKind.BACKEND, site: siteName(size, number) } });
        await admin.createListener({ listener: { ...idleListener, name, topic: topicName(size, number) } });
      });
    },

    "post two fifths of the messages to one topic": async () => {
      await messagebox.createTopic("deep", Direction.ANY);
      await post(
        share(0.4),
        () => "deep",
        (number) => (number % 1000 === 0 ? { type: "rare", ref: `order:${number / 1000}` } : undefined),
      );
    },

    "post a third in batches over all topics": () =>
      post(share(0.33), (number) => topicName(size, Math.floor(number / 1000))),

    "post a hundredth, each to another topic": () => post(share(0.01), (number) => topicName(size, number)),

    "bring a quarter into other states": async () => {
      for (const [topic, { settings, post: options, take, settle }] of Object.entries(neighbours)) {
        await messagebox.createTopic(topic, Direction.ANY, settings);
        await post(
          share(0.05),
          () => topic,
          () => options,
        );
        if (!take) continue;
        await inParallel(share(0.05) / 1000, 4, async (number) => {
          for (let left = 1000; left > 0; ) {
            const taken = await backends[0].poll(topic, { ...take(number), maxMessages: left });
            left -= taken.length;
            if (settle) await Promise.all(taken.map(settle));
          }
        });
      }
    },

    "send 256 B to every device": () => backends[0].post({ sites: allSites(size) }, payload(0, 256), { ref: "to all" }),

    "post 100 messages of 1 MiB": async () => {
      await messagebox.createTopic("photos", Direction.ANY);
      await inParallel(100, 4, (number) => backends[0].post("photos", payload(number, mebibyte)));
    },
  };
}

/** It never sends, so nothing has to answer at its address. */
export const idleListener = { url: "http://127.0.0.1:9/", sending: false };
