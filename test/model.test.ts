import fc from "fast-check";
import { expect } from "vitest";
import { MessageState } from "../sdk/node.ts";
import { collect, test } from "./support/box.ts";
import { Model } from "./support/model.ts";

const seconds = (...values) => fc.constantFrom(...values.map((value) => value * 1000));
const pick = fc.nat(1000);
const owner = fc.constantFrom("V", "W");
const command = (name, fields, weight = 1) => ({
  weight,
  arbitrary: fc.record({ name: fc.constant(name), server: fc.nat(1), ...fields }),
});

const commands = fc.oneof(
  command(
    "post",
    {
      batch: fc.array(fc.record({ delay: seconds(0, 0, 0, 5), lifetime: seconds(8, 500, 500) }), {
        minLength: 1,
        maxLength: 5,
      }),
    },
    2,
  ),
  command("poll", { count: fc.integer({ min: 1, max: 4 }), lease: seconds(2, 10, Infinity), owner }, 5),
  command("advance", { ms: seconds(1, 2, 5, 30) }, 3),
  command("ack", { pick }, 2),
  command(
    "release",
    {
      pick,
      error: fc.boolean(),
      reject: fc.constantFrom(false, false, false, true),
      delay: fc.constantFrom(undefined, 0, 3000),
    },
    4,
  ),
  command("extend", { pick, lease: seconds(2, 10) }),
  command("assign", { pick, owner }),
  command("releaseById", { pick, owner }),
  command("delete", { pick, owner }),
  command("cancel", { pick }),
  command("redrive", { states: fc.subarray(["DEAD", "EXPIRED", "ACKED"], { minLength: 1 }) }),
);

const outcomeOf = (call) =>
  call.then(
    () => "ok",
    ({ reason }) => reason,
  );

/** Gives each command to the service and to the model, and compares their answers. */
function driverFor(topic, model, clock, seen) {
  const ids = [];
  const receipts = [];
  const byReceipt = (name, call, argument) => async (client, step) => {
    // Mostly recent receipts, and now and then a stale one.
    const receipt = receipts.at(-1 - (step.pick % Math.min(receipts.length, 6)));
    if (!receipt) return;
    const expected = model[name](receipt, argument?.(step));
    expect(await outcomeOf(call(client.byReceipt(receipt.text), step))).toBe(expected);
    seen.add(`${name} ${expected}`);
  };
  const byId = (name, call) => async (client, step) => {
    if (ids.length === 0) return;
    const number = step.pick % ids.length;
    const request = { ids: [ids[number]], ...(step.owner && { owner: step.owner }) };
    const expected = model[name](number, step.owner);
    expect(await outcomeOf(client.mailbox[call](request))).toBe(expected);
    seen.add(`${name} ${expected}`);
  };
  return {
    async post(client, { batch }) {
      const posted = await Promise.all(
        batch.map((options, index) => client.post(topic, `${ids.length + index}`, options)),
      );
      for (const options of batch) model.post(options);
      ids.push(...posted.map(({ id }) => id));
    },
    async poll(client, { count, lease, owner }) {
      const expected = model.poll(count, lease, owner);
      const deliveries = await client.poll(topic, {
        maxMessages: count,
        owner,
        ...(lease === Infinity ? { hold: true } : { lease }),
      });
      expect(deliveries).toMatchObject(
        expected.map(({ number }) => ({
          id: ids[number],
          body: `${number}`,
          attempt: model.messages[number].deliveries,
        })),
      );
      receipts.push(...expected.map((receipt, index) => ({ ...receipt, text: deliveries[index].receipt })));
    },
    advance(_, { ms }) {
      clock.advance(ms);
      model.advance(ms);
    },
    ack: byReceipt("ack", (held) => held.ack()),
    release: byReceipt(
      "release",
      (held, { error, reject, delay }) =>
        reject ? held.reject("no") : held.release({ error: error ? "failed" : undefined, delay }),
      (step) => step,
    ),
    extend: byReceipt(
      "extend",
      (held, { lease }) => held.extend(lease),
      ({ lease }) => lease,
    ),
    assign: byId("assign", "assign"),
    releaseById: byId("releaseById", "releaseMessages"),
    delete: byId("delete", "deleteMessages"),
    cancel: byId("cancel", "cancelMessages"),
    async redrive(client, { states }) {
      const { redriven } = await client.mailbox.redrive({
        filter: { topics: [topic], states: states.map((state) => MessageState[state]) },
      });
      expect(redriven).toBe(model.redrive(states));
    },
  };
}

test("random commands through two real servers agree with a plain model of one object per message", async ({
  box,
  clock,
}) => {
  const clients = [box.backend, box.client(box.backend.key, { server: await box.addServer() })];
  const seen = new Set();
  let topics = 0;

  const property = fc.asyncProperty(
    fc.boolean(),
    fc.array(commands, { minLength: 20, maxLength: 60 }),
    async (keepAcked, steps) => {
      const topic = `model-${topics++}`;
      await box.addTopic(topic, "ANY", {
        lifetime: "60s",
        maxFailures: 2,
        maxDeliveries: 3,
        keepAckedBodies: keepAcked,
      });
      const model = new Model({ lifetime: 60_000, maxFailures: 2, maxDeliveries: 3, keepAcked }, clock.now());
      const driver = driverFor(topic, model, clock, seen);

      for (const step of steps) {
        await driver[step.name](clients[step.server], step);
        model.advance(0);
        const listed = await collect(clients[1 - step.server].listMessages({ topics: [topic] }));
        expect(
          listed.map(({ state, deliveries, failures, bodyKept, owner }) => [
            MessageState[state],
            deliveries,
            failures,
            bodyKept,
            owner,
          ]),
        ).toEqual(
          model.messages.map(({ state, deliveries, failures, hasBody, lease }) => [
            state,
            deliveries,
            failures,
            hasBody,
            state === "LEASED" ? lease.owner : "",
          ]),
        );
        for (const { state } of model.messages) seen.add(state);
      }
      const count = (state) => model.messages.filter((message) => message.state === state).length;
      expect(await box.statsOf(topic)).toMatchObject({
        delayed: count("DELAYED"),
        ready: count("READY"),
        leased: count("LEASED"),
        dead: count("DEAD"),
      });
      await box.admin.call("DeleteTopic", { name: topic });
    },
  );
  // Shrinking against a real database would outlast the test, and hide the failure behind a time-out.
  await fc.assert(property, {
    endOnFailure: true,
    numRuns: Number(process.env.MODEL_RUNS ?? 60),
    seed: Number(process.env.MODEL_SEED ?? 8470),
  });

  // Or the commands would be too tame to show anything.
  const rare = [
    "DEAD",
    "EXPIRED",
    "DELETED",
    "ack TAKEN_OVER",
    "release EXPIRED",
    "assign HELD_BY_OTHER",
    "cancel TOO_LATE",
    "cancel ok",
  ];
  expect([...seen]).toEqual(expect.arrayContaining(rare));
});
