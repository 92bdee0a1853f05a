import { expect } from "vitest";
import { RequestError } from "../sdk/node.ts";
import { refusal, test } from "./support/box.ts";

test.beforeEach(({ box }) => box.addTopic("stock", "REQUEST").then(() => {}));

const ask = (box, extra = {}, wait = undefined) =>
  box.device.call("Request", { message: { topic: "stock", text: "A-1", ...extra }, wait });
const take = async (box, options) => (await box.backend.poll("stock", { wait: "1m", ...options }))[0];
const stored = (box) => expect.poll(() => box.server.engine.watch.size).toBe(1);

test("a back-end responds by receipt through another server, and that acks the request", async ({ box }) => {
  const asking = ask(box);
  const request = await take(box);
  const elsewhere = box.client(box.backend.key, { server: await box.addServer() });
  await elsewhere.byReceipt(request.receipt).respond("7", { headers: { unit: "box" } });

  expect(await asking).toEqual({
    id: request.id,
    outcome: "OUTCOME_ANSWERED",
    response: { text: "7", headers: { unit: "box" } },
  });
  expect(await box.stateOf(request.id)).toBe("ACKED");
});

test("the first response wins, and can be repeated", async ({ box }) => {
  const asking = ask(box);
  const request = await take(box);
  await request.respond("7");

  await request.respond("7");
  await expect(request.respond("8")).rejects.toMatchObject(refusal("ALREADY_ANSWERED"));
  await expect(request.refuse("no")).rejects.toMatchObject(refusal("ALREADY_ANSWERED"));
  expect((await asking).response.text).toBe("7");
});

test("only the requester sees the response", async ({ box }) => {
  const asking = ask(box);
  await (await take(box)).respond("secret price");
  const { id } = await asking;

  for (const other of [box.admin, box.backend, await box.addEndpoint("other", "DEVICE", { site: "lyon" })]) {
    await expect(other.getResponse(id)).rejects.toMatchObject(refusal("NOT_FOUND"));
  }
  expect(JSON.stringify(await box.admin.call("GetMessage", { id }))).not.toContain("secret");
  expect(await box.backend.poll("stock")).toEqual([]);
});

test("a refusal and a rejection both reach the requester as refused, with the reason", async ({ box }) => {
  for (const verb of ["refuse", "reject"]) {
    const asking = box.device.request("stock", "A-1").catch((error) => error);
    const request = await take(box);
    await request[verb]("no such article");
    await expect(request.respond("second thoughts")).rejects.toThrow(/another response|is dead/);
    expect(await asking).toBeInstanceOf(RequestError);
    expect(await asking).toMatchObject({
      id: request.id,
      reason: "REFUSED",
      message: "no such article",
      retryable: false,
    });
  }
});

test("a request that nobody takes in 30 seconds is not picked up, and is never handed out", async ({ box, clock }) => {
  const asking = ask(box);
  await stored(box);
  clock.advance("30s");

  const { id, outcome } = await asking;
  expect(outcome).toBe("OUTCOME_NOT_PICKED_UP");
  expect(await box.admin.mailbox.redrive({ filter: { ids: [id] } })).toMatchObject({ redriven: 0 });
  expect(await box.backend.poll("stock")).toEqual([]);
});

test("a request that is taken and not answered in time is unanswered for good", async ({ box, clock }) => {
  const asking = ask(box, {}, "8s");
  const request = await take(box);
  clock.advance("8s");

  expect(await asking).toMatchObject({ outcome: "OUTCOME_UNANSWERED" });
  await expect(request.respond("7")).rejects.toMatchObject(refusal("EXPIRED"));
  await expect(box.device.getResponse(request.id)).rejects.toMatchObject({ reason: "UNANSWERED" });
});

test("a request whose responder falls silent goes to another, whose response counts", async ({ box, clock }) => {
  const asking = ask(box);
  const first = await take(box, { lease: "5s" });
  clock.advance("5s");
  const second = await take(box);

  await expect(first.respond("late")).rejects.toMatchObject(refusal("TAKEN_OVER"));
  await second.respond("7");
  expect((await asking).response.text).toBe("7");
});

test("repeating a request with its key rejoins it, before and after the response", async ({ box }) => {
  const first = ask(box, { key: "q1" });
  const request = await take(box);
  const second = box
    .client(box.device.key, { server: await box.addServer() })
    .request("stock", "A-1", { key: "q1", wait: "20s" });
  await request.respond("7");

  expect([(await first).response.text, (await second).text()]).toEqual(["7", "7"]);
  expect(await ask(box, { key: "q1" })).toMatchObject({ id: request.id, response: { text: "7" } });
  expect(await box.backend.poll("stock")).toEqual([]);
});

test("a request that outlives its wait is pending, and its response is collected later by id", async ({
  box,
  clock,
}) => {
  const pending = await box.device.request("stock", "A-1", { wait: 0, lifetime: "1h" }).catch((error) => error);
  expect(pending).toMatchObject({ reason: "PENDING", retryable: true });

  clock.advance("50m");
  await (await take(box)).respond(Uint8Array.of(1, 2));
  clock.advance("6d");
  expect((await box.device.getResponse(pending.id)).bytes()).toEqual(Uint8Array.of(1, 2));
  clock.advance("1d");
  await expect(box.device.getResponse(pending.id)).rejects.toMatchObject(refusal("NOT_FOUND"));
});

test("each message posted to a request topic is a request of its own", async ({ box }) => {
  const posted = await Promise.all(["a", "b"].map((text) => box.device.post("stock", text)));
  box.backend.respond("stock", (request) => request.text().toUpperCase());

  for (const [index, text] of ["A", "B"].entries()) {
    expect((await box.device.getResponse(posted[index].id, { wait: "1m" })).text()).toBe(text);
  }
});

test("a plain message takes no response, and a one-way topic no request", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  await expect(box.device.request("picks", "?")).rejects.toMatchObject(refusal("WRONG_DIRECTION"));
  await box.device.post("picks", "4711");
  await expect((await box.backend.poll("picks"))[0].respond("!")).rejects.toMatchObject(
    refusal("WRONG_STATE", "not a request"),
  );
});
