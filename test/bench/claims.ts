import { Direction } from "@messagebox/sdk";
import { inParallel, payload, timeOf } from "./measure.ts";

/** What a poll costs beside many messages that it must not look at. */
export async function claims(messagebox, count) {
  const [device, backend] = [messagebox.client("device"), messagebox.client("backend")];
  const takeAll = (topic, options, settle) =>
    inParallel(count / 1000, 4, async () => {
      for (let left = 1000; left > 0; ) {
        const taken = await backend.poll(topic, { ...options, maxMessages: left });
        left -= taken.length;
        await settle?.(taken);
      }
    });
  const neighbours = {
    none: { count: 0 },
    delayed: { post: { delay: "1d" } },
    leased: { after: (topic) => takeAll(topic, { lease: "1h" }) },
    dead: {
      settings: { maxDeliveries: 1 },
      after: (topic) => takeAll(topic, {}, (all) => Promise.all(all.map((each) => each.release()))),
    },
    expired: { post: { lifetime: 1 }, after: (topic) => backend.mailbox.getStats({ topics: [topic] }) },
    "acked, just drained": {
      after: (topic) => takeAll(topic, {}, (all) => Promise.all(all.map((each) => each.ack()))),
    },
  };

  const rows = {};
  for (const [topic, kind] of Object.entries(neighbours)) {
    await messagebox.createTopic(topic, Direction.TO_BACKEND, kind.settings);
    await inParallel(kind.count ?? count, 2000, (number) => device.post(topic, payload(number, 32), kind.post));
    await kind.after?.(topic);
    const empty = await timeOf(200, () => backend.poll(topic));
    for (let number = 0; number < 200; number++) await device.post(topic, payload(number, 32));
    const claim = await timeOf(200, async () => {
      if ((await backend.poll(topic)).length !== 1) throw new Error(`a poll of "${topic}" came back empty`);
    });
    const stats = await timeOf(5, () => backend.mailbox.getStats({ topics: [topic] }));
    const [emptyMs, claimMs, statsMs] = [empty, claim, stats].map((ms) => Number(ms.toFixed(1)));
    rows[topic] = { "empty poll": emptyMs, claim: claimMs, stats: statsMs };
    await messagebox.admin.admin.deleteTopic({ name: topic });
  }
  return { title: `Beside ${count} other messages: median milliseconds`, rows };
}
