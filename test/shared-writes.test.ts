import { expect, vi } from "vitest";
import { fromDocument } from "../server/store/segment-document.ts";
import { summarize } from "../server/store/segment-summary.ts";
import { swapSegments } from "../server/store/segment-writes.ts";
import { deferred, range, test, texts } from "./support/box.ts";
import { bodies, openStream } from "./support/stream.ts";

const topics = range(20).map((number) => `picks-${number}`);

const postToEach = (box) =>
  Promise.all(topics.flatMap((topic) => ["a", "b"].map((body) => box.device.post(topic, body))));

/** A stream that is full with two messages of each topic. */
async function fillStream(box) {
  await Promise.all(topics.map((topic) => box.addTopic(topic, "TO_BACKEND")));
  const request = { topics, reader: "worker", maxUnackedMessages: 2 * topics.length };
  const stream = await openStream(box.generatedClient(box.backend.key), request);
  // A poll joins the stream's first look, after which posts are handed off.
  await box.backend.poll(topics);
  await postToEach(box);
  return { stream, taken: await stream.take(2 * topics.length) };
}

function ackAll(box, deliveries) {
  return Promise.all(
    deliveries.map(({ receipt }) =>
      box.backend
        .byReceipt(receipt)
        .ack()
        .catch(({ reason }) => reason),
    ),
  );
}

function operationsOf({ database: { client } }) {
  const [names, bulkWrite] = [[], client.bulkWrite.bind(client)];
  client.bulkWrite = (operations, options) => {
    names.push(...operations.slice(1).map(({ name }) => name));
    return bulkWrite(operations, options);
  };
  return names;
}

async function expectTrueSummaries(box) {
  const documents = await box.database.segments.find().toArray();
  expect(documents.length).toBeGreaterThanOrEqual(topics.length);
  for (const document of documents) {
    const { claimOrder, dueAt, removeAt, ...always } = summarize(fromDocument(document).segment);
    expect(document).toMatchObject(always);
    expect([document.claimOrder, document.dueAt, document.removeAt]).toEqual([claimOrder, dueAt, removeAt]);
  }
}

test("acks and the claims that they make room for share operations, and each segment keeps a true summary", async ({
  box,
}) => {
  const { stream, taken } = await fillStream(box);
  const posted = await postToEach(box);

  const operations = operationsOf(box);
  await ackAll(box, taken);
  const next = await stream.take(posted.length);
  expect(next.map(({ message }) => message.id).sort()).toEqual(posted.map(({ id }) => id).sort());
  expect(operations).toEqual(["updateMany", "updateMany"]);
  await expectTrueSummaries(box);
});

/** Each in a write of its own, and so with a version of its own. */
async function postOneByOne(box, clock) {
  await box.addTopic("picks", "TO_BACKEND");
  for (const body of topics) {
    await box.device.post("picks", body);
    clock.advance("1s");
  }
}

test("messages that were posted one by one are claimed in one operation", async ({ box, clock }) => {
  await postOneByOne(box, clock);
  const operations = operationsOf(box);
  expect(texts(await box.backend.poll("picks", { maxMessages: 100 }))).toEqual(topics);
  expect(operations).toEqual(["updateMany"]);
  await expectTrueSummaries(box);
});

test("a shared operation leaves out a segment that has moved on to another's version", async ({ box, clock }) => {
  await postOneByOne(box, clock);
  const { segments } = box.database;
  const states = (await segments.find().sort({ _id: 1 }).toArray()).map(fromDocument);
  const [moved, ...others] = states;
  await segments.updateOne({ _id: moved.segment.id }, { $set: { version: others[0].version } });
  const swaps = states.map((before) => {
    const runs = before.segment.runs.map((run) => ({ ...run, state: "deleted" }));
    return { before, after: { segment: { ...before.segment, runs }, version: "next" } };
  });

  const operations = operationsOf(box);
  const { matchedIds } = await swapSegments(box.database, swaps, 0);
  expect(operations).toEqual(["updateMany"]);
  expect([...matchedIds]).toEqual(others.map(({ segment }) => segment.id));
});

test("where another server has changed some of them, a shared operation loses no change and repeats none", async ({
  box,
}) => {
  const { taken } = await fillStream(box);
  const ids = taken.map(({ message }) => message.id);
  const deleted = [ids[0], ids.at(-1)];
  const { editor } = box.server.engine;
  // As when the hint of the other server's write has not arrived yet.
  editor.forget = () => {};
  await box
    .client(box.admin.key, { server: await box.addServer() })
    .mailbox.deleteMessages({ ids: deleted, force: true });
  delete editor.forget;

  const operations = operationsOf(box);
  expect(await ackAll(box, taken)).toEqual(ids.map((id) => (deleted.includes(id) ? "WRONG_STATE" : undefined)));
  expect(operations).toContain("updateMany");
  expect(await Promise.all(ids.map(box.stateOf))).toEqual(
    ids.map((id) => (deleted.includes(id) ? "DELETED" : "ACKED")),
  );
  await expectTrueSummaries(box);
});

test("a lease whose shared operation has an unknown outcome ends its stream, and is resumed", async ({ box }) => {
  const { stream, taken } = await fillStream(box);
  const ids = (await postToEach(box)).map(({ id }) => id);
  const [before, after] = [ids[0], ids.at(-1)];
  const { mailbox } = box.client(box.admin.key, { server: await box.addServer() });
  const { client } = box.database;
  const bulkWrite = client.bulkWrite.bind(client);
  // The first change keeps the operation from matching all, and the second hides one that it did match.
  vi.spyOn(client, "bulkWrite").mockImplementationOnce(async (...write) => {
    await mailbox.deleteMessages({ ids: [before], force: true });
    const result = await bulkWrite(...write);
    await mailbox.deleteMessages({ ids: [after], force: true });
    return result;
  });

  await ackAll(box, taken);
  expect(await stream.ending()).toMatchObject({ deliveries: [] });
  const resumed = await box.backend.poll(topics, { reader: "worker", resume: true, maxMessages: ids.length });
  expect(resumed.map(({ id }) => id).sort()).toEqual(ids.slice(1, -1).sort());
});

test("a lease that lapses before its content is read does not disturb the next", async ({ box, clock }) => {
  await box.addTopic("picks", "TO_BACKEND", { ordering: "ORDERING_BY_GROUP", lease: "1s" });
  const stream = await openStream(box.generatedClient(box.backend.key), { topics: ["picks"] });
  await box.backend.poll("picks");
  const { contents, editor } = box.server.engine;
  const [read, slowRead] = [contents.add.bind(contents), deferred()];
  vi.spyOn(contents, "add").mockImplementationOnce((portions) => slowRead.then(() => read(portions)));
  const step = vi.spyOn(editor, "step");

  const posting = box.device.post("picks", "a", { group: "order" });
  await expect.poll(() => box.statsOf("picks")).toMatchObject({ leased: 1 });
  clock.advance("1s");
  const [{ receipt }] = await stream.take(1);
  slowRead.resolve();
  // The lapsed lease is given back.
  await expect.poll(() => step.mock.calls).not.toEqual([]);
  await step.mock.results[0].value;

  const { timeline } = await box.admin.call("GetMessage", { id: (await posting).id });
  expect(timeline.map(({ kind }) => kind)).not.toContain("EVENT_KIND_RELEASED");
  await box.backend.byReceipt(receipt).ack();
  stream.close();
});

test("a stream that is behind gets the oldest first, however far the backlog outgrows what the server remembers", async ({
  box,
}) => {
  await box.addTopic("picks", "TO_BACKEND");
  const stream = await openStream(box.generatedClient(box.backend.key), { topics: ["picks"], maxUnackedMessages: 1 });
  const all = range(300).map(String);
  for (const body of all.slice(0, 280)) await box.device.post("picks", body);

  const received = [];
  for (const number of range(all.length)) {
    const [delivery] = await stream.take(1);
    received.push(...bodies([delivery]));
    if (280 + number < all.length) await box.device.post("picks", all[280 + number]);
    await box.backend.byReceipt(delivery.receipt).ack();
  }
  expect(received).toEqual(all);
  expect(texts(await box.backend.poll("picks"))).toEqual([]);
});

test("an ack by another endpoint gives a full stream no room", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const stream = await openStream(box.generatedClient(box.backend.key), { topics: ["picks"], maxUnackedMessages: 1 });
  for (const body of ["a", "b"]) await box.device.post("picks", body);
  const [{ receipt }] = await stream.take(1);

  await expect(box.admin.byReceipt(receipt).ack()).rejects.toMatchObject({ reason: "PERMISSION_DENIED" });
  expect(await box.statsOf("picks")).toMatchObject({ ready: 1, leased: 1 });
});
