import { expect } from "vitest";
import { inParallel } from "./bench/measure.ts";
import { range, test } from "./support/box.ts";
import { examined } from "./support/profiler.ts";

const segments = 400;
const perSegment = 25;

const takeAll = async (box, options) => {
  const taken = [];
  while (taken.length < segments * perSegment) {
    taken.push(...(await box.backend.poll("picks", { ...options, maxMessages: 1000 })));
  }
  return taken;
};

const neighbours = {
  delayed: { post: { delay: "1d" } },
  leased: { after: (box) => takeAll(box, { lease: "1h" }) },
  held: { after: (box) => takeAll(box, { hold: true }) },
  dead: {
    settings: { maxDeliveries: 1 },
    after: async (box) => Promise.all((await takeAll(box)).map((each) => each.release())),
  },
  expired: { post: { lifetime: "1s" }, after: (_, clock) => clock.advance("1s") },
  acked: { after: async (box) => Promise.all((await takeAll(box)).map((each) => each.ack())) },
};

test.for(Object.keys(neighbours))(
  "beside 10,000 %s messages, a poll examines about as much as on an empty topic",
  async (kind, { box, clock }) => {
    const { settings, post, after } = neighbours[kind];
    for (const topic of ["empty", "picks"]) await box.addTopic(topic, "TO_BACKEND", settings);
    await inParallel(segments, 1, () => Promise.all(range(perSegment).map(() => box.device.post("picks", "", post))));
    await after?.(box, clock);
    // Also waits for the sweep.
    expect(await box.statsOf("picks")).toMatchObject({ ready: 0 });
    expect(await box.database.segments.countDocuments()).toBe(segments);

    const costs = {};
    for (const topic of ["empty", "picks"]) {
      const emptyPoll = await examined(box, async () => expect(await box.backend.poll(topic)).toEqual([]));
      await box.device.post(topic, "4711");
      const claim = await examined(box, async () => expect(await box.backend.poll(topic)).toHaveLength(1));
      costs[topic] = { emptyPoll, claim };
    }
    expect(costs.picks.emptyPoll).toBeLessThanOrEqual(costs.empty.emptyPoll + 3);
    expect(costs.picks.claim).toBeLessThanOrEqual(costs.empty.claim + 5);
  },
);
