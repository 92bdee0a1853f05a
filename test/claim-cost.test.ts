import { expect } from "vitest";
import { inParallel } from "./bench/measure.ts";
import { callJson, range, test, texts } from "./support/box.ts";
import { addFleet } from "./support/fleet.ts";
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

test("50,000 behind one sender's stuck head delay none of 999 others, and cost a claim nothing", async ({ box }) => {
  for (const topic of ["picks", "calm"]) await box.addTopic(topic, "TO_BACKEND", { ordering: "ORDERING_BY_SENDER" });
  await inParallel(500, 1, () => Promise.all(range(100).map((number) => box.device.post("picks", String(number)))));
  const [head] = await box.backend.poll("picks", { hold: true });
  expect(head.text()).toBe("0");

  const others = await addFleet(box.database, 1000);
  await inParallel(999, 50, (number) =>
    callJson(box.server, others[number], "Post", { messages: [{ topic: "picks", text: "other" }] }),
  );
  expect(texts(await box.backend.poll("picks", { maxMessages: 1000 }))).toEqual(range(999).map(() => "other"));
  expect(await box.statsOf("picks")).toMatchObject({ ready: 49_999, leased: 1000 });

  const costs = {};
  for (const topic of ["calm", "picks"]) {
    costs[topic] = await examined(box, async () => {
      expect(await box.backend.poll(topic)).toEqual([]);
      await box.device.post(topic, "behind");
      await callJson(box.server, others[999], "Post", { messages: [{ topic }] });
      await Promise.all((await box.backend.poll(topic, { maxMessages: 1000 })).map((each) => each.ack()));
    });
  }
  expect(costs.picks).toBeLessThanOrEqual(costs.calm + 5);
  expect(costs.picks).toBeLessThan(60);
});
