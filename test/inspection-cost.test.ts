import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { expect } from "vitest";
import { feed, MessageState, paginate } from "../sdk/node.ts";
import { noTraffic } from "../server/mailbox/traffic.ts";
import { readTraffic, saveTraffic } from "../server/store/traffic-buckets.ts";
import { inParallel } from "./bench/measure.ts";
import { collect, range, test, texts } from "./support/box.ts";
import { addFleet } from "./support/fleet.ts";
import { examined } from "./support/profiler.ts";

const crowd = 1000;

/** Each in a segment of its own. */
const postCrowd = (box, topic, optionsOf = () => ({})) =>
  inParallel(crowd, 1, (number) => box.backend.post(topic, String(number), optionsOf(number)));

const listed = async (box, filter) =>
  (await collect(box.admin.listMessages(filter, { includeBodies: true }))).map(({ message }) => message.text());

test("a search by state and type reads about as much as the rarer of the two has, and misses nothing", async ({
  box,
}) => {
  await box.addTopic("picks", "ANY");
  await postCrowd(box, "picks", (number) => ({
    type: number % 400 === 0 ? "rare" : "usual",
    delay: number % 300 === 1 ? "1d" : undefined,
  }));
  const searches = [
    [{ states: [MessageState.READY], type: "rare" }, [0, 400, 800]],
    [{ states: [MessageState.DELAYED], type: "usual" }, [1, 301, 601, 901]],
  ];
  for (const [filter, numbers] of searches) {
    const cost = await examined(box, async () => expect(await listed(box, filter)).toEqual(numbers.map(String)));
    expect(cost).toBeLessThan(crowd / 3);
  }

  const both = range(crowd).filter((number) => number % 400 !== 0 && number % 300 !== 1);
  expect(await listed(box, { states: [MessageState.READY], type: "usual" })).toEqual(both.map(String));
});

test("a search of the account by time skips what each mailbox got before and after", async ({ box, clock }) => {
  for (const topic of ["picks", "counts"]) await box.addTopic(topic, "ANY");
  await postCrowd(box, "picks");
  clock.advance("1m");
  const startTime = timestampFromMs(clock.now());
  for (const topic of ["picks", "counts"]) await box.backend.post(topic, "meanwhile");
  clock.advance("1m");
  const endTime = timestampFromMs(clock.now());
  await postCrowd(box, "picks");

  const found = ["meanwhile", "meanwhile"];
  const cost = await examined(box, async () => expect(await listed(box, { startTime, endTime })).toEqual(found));
  expect(cost).toBeLessThan(crowd / 2);
});

test("a search by time finds the few recent messages among a fleet's feeds", async ({ box, clock }) => {
  await addFleet(box.database, crowd, "oslo");
  await box.backend.post({ sites: "oslo" }, "old");
  clock.advance("1m");
  const startTime = timestampFromMs(clock.now());
  const names = range(4).map((number) => `unit-${number}`);
  for (const name of names) await box.backend.send(name, name);

  expect((await listed(box, { startTime })).sort()).toEqual(names);
});

test("a site's overview and a topic's owners cost nothing for what waits elsewhere", async ({ box }) => {
  await addFleet(box.database, crowd, "oslo");
  await box.backend.post({ sites: "oslo" }, "news");
  for (const topic of ["emails", "lyon/picks"]) await box.addTopic(topic, "ANY");
  await postCrowd(box, "emails", () => ({ owner: "mailer" }));
  await box.backend.post("lyon/picks", "4711", { owner: "picker" });
  await box.backend.send("scanner", "route");

  const cost = await examined(box, async () => {
    expect(await box.admin.mailbox.getOverview({ site: "lyon" })).toMatchObject({ ready: 1, leased: 1 });
    expect((await box.admin.mailbox.listOwners({ topics: ["lyon/picks"] })).owners).toMatchObject([
      { owner: "picker" },
    ]);
  });
  expect(cost).toBeLessThan(30);
  expect(await box.admin.mailbox.getOverview({ site: "oslo" })).toMatchObject({ ready: crowd, leased: 0 });
});

test("a change of the account reads dead messages only if its feeds skip them, and then frees their groups", async ({
  box,
}) => {
  const updateFeeds = (feedSettings) => box.admin.call("UpdateAccount", { account: { feedSettings } });
  await box.addTopic("picks", "ANY");
  await postCrowd(box, "picks");
  await Promise.all((await box.backend.poll("picks", { maxMessages: crowd })).map((each) => each.reject("no")));
  await updateFeeds({ ordering: "ORDERING_BY_GROUP" });
  for (const route of ["first", "second"]) await box.backend.send("scanner", route);
  await (await box.device.poll(feed))[0].reject("no");

  const cost = await examined(box, async () => {
    await updateFeeds({ lease: "30s" });
    expect(await box.device.poll(feed)).toEqual([]);
  });
  expect(cost).toBeLessThan(30);
  await updateFeeds({ skipDead: true });
  expect(texts(await box.device.poll(feed))).toEqual(["second"]);
});

test("what is counted in parts adds up: a fleet's backlog, its traffic and its roll call", async ({ box }) => {
  const size = 10_500;
  const keys = await addFleet(box.database, size, "oslo");
  const publish = async () => (await box.backend.post({ sites: "oslo" }, "news")).id;
  const feeds = range(1000).map((number) => `unit-${number}`);
  const postedToEach = async () => {
    const { mailboxes } = await box.admin.mailbox.getStats({ feeds, pageSize: 1000 });
    return mailboxes.map(({ ready, lastHour, lastMonth }) => [ready, lastHour.posted, lastMonth.posted]);
  };
  const id = await publish();
  expect(await postedToEach()).toEqual(feeds.map(() => [1, 1n, 1n]));
  await publish();
  expect(await postedToEach()).toEqual(feeds.map(() => [2, 2n, 2n]));

  for (const key of keys.slice(0, 10)) await (await box.client(key).poll(feed))[0].ack();
  await box.backend.send("scanner", "route");
  expect(await box.admin.mailbox.getOverview({})).toMatchObject({ ready: 2 * size - 9 });
  expect(await box.admin.mailbox.getOverview({ site: "oslo" })).toMatchObject({ ready: 2 * size - 10 });

  const namesIn = (pages) => pages.flatMap(({ recipients }) => recipients.map(({ endpoint }) => endpoint));
  const pages = await collect(paginate(box.backend.mailbox.rollCall, { id, pageSize: 1000 }));
  expect(pages[0]).toMatchObject({ acked: 10, waiting: size - 10, forgotten: 0 });
  expect(namesIn(pages).sort()).toEqual(
    range(size)
      .map((number) => `unit-${number}`)
      .sort(),
  );
  const acked = await collect(
    paginate(box.backend.mailbox.rollCall, { id, states: [MessageState.ACKED], pageSize: 4 }),
  );
  expect(namesIn(acked).sort()).toEqual(feeds.slice(0, 10));
});

test("two servers that save a fleet's traffic at once lose none of it", async ({ box, clock }) => {
  const mailboxes = range(500).map(String);
  const counts = mailboxes.map((mailbox) => ({ mailbox, at: clock.now(), traffic: { ...noTraffic(), posted: 1 } }));
  await Promise.all([saveTraffic(box.database, counts), saveTraffic(box.database, counts)]);

  const trafficOf = await readTraffic(box.database, mailboxes, clock.now());
  const posted = mailboxes.flatMap((mailbox) => Object.values(trafficOf(mailbox)).map(({ posted }) => posted));
  expect(new Set(posted)).toEqual(new Set([2]));
});
