import { expect } from "vitest";
import { feed, MessageState } from "../sdk/node.ts";
import { raiseNotices } from "../server/delivery/notices.ts";
import { collect, deferred, range, refusal, test } from "./support/box.ts";

/** The notices that wait, once every server has had its say. */
async function noticesIn(box, servers, topic = "$notices") {
  await box.admin.call("ListMessages", { filter: { states: ["MESSAGE_STATE_DEAD"] } });
  await Promise.all(servers.map(({ engine }) => engine.editor.flushed().then(() => engine.losses.saved())));
  await Promise.all(servers.map(({ engine }) => raiseNotices(engine, new AbortController().signal)));
  const listed = await collect(
    box.admin.listMessages({ topics: [topic], states: [MessageState.READY] }, { includeBodies: true }),
  );
  return listed.map(({ message }) => ({ type: message.type, ...message.json() }));
}

test("with two servers running there is one notice at day 21, while the message is readable, and at day 28 it is gone", async ({
  box,
  clock,
}) => {
  const servers = [box.server, await box.addServer()];
  const start = clock.now();
  const { id } = await box.backend.send("scanner", "route");
  await box.backend.send("scanner", "another");
  const told = deferred();
  await box.backend.subscribe("*/$notices", told.resolve).ready;

  clock.advance(21 * 86_400_000 - 1);
  expect(await noticesIn(box, servers)).toEqual([]);
  clock.advance("5s");
  expect(await told).toMatchObject({
    topic: "lyon/$notices",
    type: "messagebox.unread",
    sender: "$messagebox",
    ref: "feed:scanner",
  });
  const day = (number) => new Date(start + number * 86_400_000).toISOString();
  const unread = {
    type: "messagebox.unread",
    feed: "scanner",
    site: "lyon",
    waitingSince: day(0),
    expireTime: day(28),
  };
  expect(await noticesIn(box, servers)).toEqual([unread]);
  expect(await box.device.getMessage(id)).toMatchObject({ message: { body: "route" } });

  clock.advance("7d");
  expect(await box.device.poll(feed)).toEqual([]);
  expect(await box.device.getMessage(id)).toMatchObject({ bodyKept: false });
  await noticesIn(box, servers);
  clock.advance("1h");
  const [first, ...expired] = await noticesIn(box, servers);
  expect(first).toEqual(unread);
  expect(expired.reduce((sum, { count }) => sum + count, 0)).toBe(2);
});

test("a backlog that grows every day gives one warning, and a new backlog after the device has caught up another", async ({
  box,
  clock,
}) => {
  const warnings = async () => (await noticesIn(box, [box.server])).filter(({ type }) => type === "messagebox.unread");
  const seen = new Set();
  async function staysAway(days) {
    for (const _ of range(days)) {
      await box.backend.send("scanner", "daily");
      clock.advance("1d");
      for (const { waitingSince } of await warnings()) seen.add(waitingSince);
    }
  }

  await staysAway(70);
  expect(seen.size).toBe(1);
  await Promise.all((await box.device.poll(feed, { maxMessages: 100 })).map((delivery) => delivery.ack()));
  clock.advance("1s");
  await staysAway(20);
  expect(seen.size).toBe(1);
  await staysAway(3);
  expect(seen.size).toBe(2);
});

test("topics warn likewise, and report expired and dead messages at once and then hourly", async ({ box, clock }) => {
  await box.addTopic("lyon/picks", "TO_BACKEND", { lifetime: "400s" });
  await box.addTopic("quiet", "TO_BACKEND", { lifetime: "400s", warnAtPercent: 0 });
  const about = { topic: "lyon/picks", site: "lyon" };
  const reject = async () => (await box.backend.poll("lyon/picks"))[0].reject("no");
  await Promise.all([...range(5).map(() => box.device.post("./picks", "")), box.device.post("quiet", "")]);
  await reject();
  expect(await noticesIn(box, [box.server])).toEqual([{ type: "messagebox.dead", ...about, count: 1 }]);

  await reject();
  clock.advance("300s");
  expect((await noticesIn(box, [box.server])).slice(1)).toMatchObject([{ type: "messagebox.unread", ...about }]);
  clock.advance("100s");
  expect(await noticesIn(box, [box.server], "lyon/$notices")).toHaveLength(2);
  clock.advance("1h");
  expect((await noticesIn(box, [box.server], "lyon/$notices")).slice(2)).toEqual([
    { type: "messagebox.expired", ...about, count: 3 },
    { type: "messagebox.dead", ...about, count: 1 },
  ]);
  expect(await noticesIn(box, [box.server])).toContainEqual({ type: "messagebox.expired", topic: "quiet", count: 1 });
  expect(await noticesIn(box, [box.server], "oslo/$notices")).toEqual([]);
});

test("nobody posts to the notices or changes their topic", async ({ box }) => {
  await expect(box.device.post("./$notices", "forged")).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "reserved"));
  await expect(box.admin.post("$notices", "forged")).rejects.toMatchObject(refusal("INVALID_ARGUMENT", "reserved"));
  await expect(box.admin.call("DeleteTopic", { name: "$notices" })).rejects.toMatchObject(
    refusal("INVALID_ARGUMENT", "reserved"),
  );
});

test("brief messages raise no warning, and do not use up that of the backlog behind them", async ({ box, clock }) => {
  const warnings = async () => (await noticesIn(box, [box.server])).filter(({ type }) => type === "messagebox.unread");
  await box.backend.send("scanner", "lasting");
  await box.backend.send("scanner", "brief", { lifetime: "60s" });

  clock.advance("50s");
  expect(await warnings()).toEqual([]);
  clock.advance("21d");
  expect(await warnings()).toHaveLength(1);
});
