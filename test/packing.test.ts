import fc from "fast-check";
import { describe, expect } from "vitest";
import { NewMessageSchema } from "../sdk/gen/messagebox/v1/message_pb.ts";
import { toNewMessage } from "../sdk/new-message.ts";
import { packMessages, packReceipts } from "../sdk/packing.ts";
import { protocols, range, refusal, test, texts } from "./support/box.ts";

const alike = (...bodies) => bodies.map((text) => ({ text }));
const many = { maxMessages: 1000 };

describe("on the wire", () => {
  test("packed messages are stored, answered, delivered and acked as single ones are", async ({ box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const messages = [{ topic: "picks", type: "pick", text: "a", alike: [{ text: "b", headers: { h: "1" } }, {}] }];
    const { results } = await box.device.call("Post", { messages, key: "k", packed: true });
    const [{ id }] = results;
    const ids = range(3).map((index) => id.replace(/0$/, index));
    expect(results).toEqual([{ id, alike: 2 }]);
    const single = [{ text: "a" }, { text: "b", headers: { h: "1" } }, {}];
    const repeat = { messages: single.map((each) => ({ topic: "picks", type: "pick", ...each })), key: "k" };
    expect(await box.device.call("Post", repeat)).toEqual({ results: ids.map((id) => ({ id, duplicate: true })) });

    const { deliveries } = await box.backend.call("Poll", { topics: ["picks"], ...many, packed: true });
    expect(deliveries).toMatchObject([{ message: { id, type: "pick", text: "a" }, alike: single.slice(1) }]);
    const acked = await box.backend.call("Ack", { receipts: [deliveries[0].receipt], alike: [3] });
    expect(acked.results).toMatchObject([{}, {}, {}, { error: { reason: "ERROR_REASON_NOT_FOUND" } }]);
    expect(await Promise.all(ids.map(box.stateOf))).toEqual(["ACKED", "ACKED", "ACKED"]);
  });

  test("a client that does not ask gets nothing packed", async ({ box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const { results } = await box.device.call("Post", { messages: [{ topic: "picks", alike: alike("b", "c") }] });
    expect(results).toHaveLength(3);
    expect((await box.backend.call("Poll", { topics: ["picks"], ...many })).deliveries).toHaveLength(3);
  });

  test("a packed message that is refused fails alone", async ({ box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const messages = [{ topic: "picks", text: "a", alike: [{ headers: { "": "x" } }, ...alike("c", "d")] }];
    const { results } = await box.device.call("Post", { messages, packed: true });
    expect(results).toMatchObject([{}, { error: { reason: "ERROR_REASON_INVALID_ARGUMENT" } }, { alike: 1 }]);
    expect(texts(await box.backend.poll("picks", many))).toEqual(["a", "c", "d"]);
  });

  test.for([
    ["Post", { messages: [{ topic: "picks", alike: range(1000).map(() => ({})) }] }, "LIMIT_EXCEEDED", "1001"],
    ["Post", { messages: [{ topic: "picks", key: "k", alike: alike("b") }] }, "INVALID_ARGUMENT", "key"],
    ["Request", { message: { topic: "picks", alike: alike("b") } }, "INVALID_ARGUMENT", "alike"],
    ["Ack", { receipts: ["r"], alike: [2 ** 31 - 1] }, "LIMIT_EXCEEDED", "batchItems"],
    ["Ack", { receipts: ["r", "s"], alike: [1000, -1000] }, "INVALID_ARGUMENT", "alike"],
    ["Ack", { receipts: ["r", "s"], alike: [0] }, "INVALID_ARGUMENT", "alike"],
  ])("bad packing is refused: %s %#", async ([call, request, reason, text], { box }) => {
    await box.addTopic("picks", "ANY");
    await expect(box.backend.call(call, request)).rejects.toMatchObject(refusal(reason, text));
    expect(await box.statsOf("picks")).toMatchObject({ ready: 0 });
  });
});

describe("in the SDK", () => {
  test.for(protocols)("over %s each message keeps its own id, labels, headers and body", async (protocol, { box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const [device, backend] = [box.device, box.backend].map(({ key }) => box.client(key, { protocol }));
    const sent = range(600).map((number) => ({
      body: number % 3 === 0 ? Uint8Array.of(number % 256) : `${number}`,
      headers: number % 50 < 25 ? { n: `${number}` } : {},
      type: `type-${Math.floor(number / 70)}`,
      tags: [`tag-${Math.floor(number / 110)}`],
    }));
    const posted = await Promise.all(sent.map(({ body, ...options }) => device.post("picks", body, options)));

    const taken = await backend.poll("picks", many);
    expect(taken.map(({ id, body, headers, type, tags }) => ({ id, body, headers, type, tags }))).toEqual(
      sent.map((each, number) => ({ ...each, id: posted[number].id })),
    );
    const isAcked = (_, number) => number % 7 !== 0;
    await Promise.all(taken.filter(isAcked).map((each) => each.ack()));
    const leased = await box.admin.call("ListMessages", {
      filter: { states: ["MESSAGE_STATE_LEASED"] },
      pageSize: 600,
    });
    expect(leased.messages.map(({ message }) => message.id)).toEqual(
      posted.filter((...each) => !isAcked(...each)).map(({ id }) => id),
    );
  });

  test("when a full call is refused whole, each post still gets its own reason", async ({ box }) => {
    await box.addTopic("jobs", "TO_DEVICE");
    const posts = range(1000).map((number) =>
      box.device.post(number % 2 ? "jobs" : "gone", "").catch((error) => error),
    );
    expect((await Promise.all(posts)).map(({ reason }) => reason)).toEqual(
      range(1000).map((number) => (number % 2 ? "WRONG_DIRECTION" : "NOT_FOUND")),
    );
  });

  const others = { string: "x", boolean: true, list: ["x"], time: { seconds: 1n, nanos: 0 } };
  const labels = NewMessageSchema.fields.filter(({ name, oneof }) => !oneof && name !== "headers" && name !== "alike");

  test.for(labels.map((field) => [field.localName, field]))(
    "messages that differ in %s stay apart",
    ([name, field]) => {
      const first = toNewMessage("picks", "a", {});
      const kind = { list: "list", message: "time" }[field.fieldKind] ?? typeof first[name];
      expect(packMessages([first, { ...first }])).toHaveLength(1);
      expect(packMessages([first, { ...first, [name]: others[kind] }])).toHaveLength(2);
    },
  );

  test("packed receipts stand for exactly those that were given", () => {
    const part = (...values) => fc.constantFrom(...values);
    const receipt = fc.tuple(part("m.s.", "m.t."), part(0, 1, 2, 3, "01", 9, 10), part(".k", ".l"));
    fc.assert(
      fc.property(fc.array(receipt.map((parts) => parts.join(""))), (all) => {
        const { receipts, alike } = packReceipts(all);
        const after = (first, steps) => first.replace(/(?<=\.)(0|[1-9]\d*)(?=\.)/, (index) => Number(index) + steps);
        expect(receipts.flatMap((first, at) => range(alike[at] + 1).map((steps) => after(first, steps)))).toEqual(all);
      }),
    );
  });
});

test("what packed messages share counts toward a call's limits once for each of them", async ({ box }) => {
  const others = alike(...range(999).map(String));
  const post = (shared) => box.backend.call("Post", { messages: [{ ...shared, text: "a", alike: others }] });

  await expect(post({ to: range(201).map(String) })).rejects.toMatchObject(refusal("LIMIT_EXCEEDED", "fieldsPerCall"));
  await expect(post({ to: ["x".repeat(9000)] })).rejects.toMatchObject(refusal("LIMIT_EXCEEDED", "callBytes"));
});
