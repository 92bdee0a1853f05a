import fc from "fast-check";
import { expect, test } from "vitest";
import { leaseUnder } from "../server/mailbox/lease-rules.ts";
import { newSegment } from "../server/mailbox/new-segment.ts";
import { redrive } from "../server/mailbox/operator-rules.ts";
import { cancel, deleteById } from "../server/mailbox/owner-rules.ts";
import { ack, extend, release } from "../server/mailbox/receipt-rules.ts";
import { runAt } from "../server/mailbox/segment.ts";
import { topicDefaults } from "../server/mailbox/settings.ts";
import { stepMessages } from "../server/mailbox/step-messages.ts";
import { advance } from "../server/mailbox/time-rules.ts";

// The pure rules, without a database.

const options = { seed: 8470, numRuns: 500 };
const settings = {
  ...topicDefaults,
  lifetimeMs: 40,
  historyMs: 100,
  maxFailures: 2,
  maxDeliveries: 3,
  minBackoffMs: 2,
};
const holder = { endpointId: "e", endpoint: "e", reader: "", owner: "" };
const proof = (leaseId) => ({ leaseId, endpointId: "e" });
const leaseIfReady = (id, durationMs) => (run, moment) =>
  run.state === "ready" ? leaseUnder({ ...holder, id, durationMs })(run, moment) : run;

const leaseId = fc.constantFrom("a", "b");
const steps = fc.oneof(
  { weight: 4, arbitrary: fc.tuple(leaseId, fc.constantFrom(5, Infinity)).map(([id, ms]) => leaseIfReady(id, ms)) },
  leaseId.map((id) => ack(proof(id))),
  leaseId.map((id) => extend(proof(id), 7)),
  fc
    .tuple(leaseId, fc.constantFrom("", "failed"))
    .map(([id, error]) => release(proof(id), { error, delayMs: undefined, reject: false })),
  fc.constantFrom(cancel("e"), redrive("e"), deleteById({ ...holder, force: true })),
);
const drafts = fc.array(
  fc.record({
    delayMs: fc.constantFrom(0, 0, 9),
    lifetimeMs: fc.constantFrom(15, Infinity),
    size: fc.constant(1),
    assignment: fc.constant(null),
  }),
  { minLength: 1, maxLength: 8 },
);
const history = fc.array(
  fc.record({ step: steps, indexes: fc.array(fc.nat(7)), afterMs: fc.constantFrom(0, 1, 6, 30) }),
  { maxLength: 30, size: "max" },
);

function play(batch, events, chooseIndexes = (indexes) => indexes) {
  let now = 0;
  let segment = newSegment("s", batch, null, { now, settings });
  for (const { step, indexes, afterMs } of events) {
    now += afterMs;
    segment = stepMessages(chooseIndexes(indexes), step)(advance(segment, { now, settings }), {
      now,
      settings,
    }).segment;
  }
  return { segment, now };
}

const stateAt = (segment, index) => ({ ...runAt(segment, index), from: 0, to: 0 });

test("a message fares in a segment exactly as it would alone, and the runs always cover each index once", () => {
  const property = fc.property(drafts, history, (batch, events) => {
    const { segment } = play(batch, events);
    expect([0, ...segment.runs.map(({ to }) => to)]).toEqual([...segment.runs.map(({ from }) => from), batch.length]);
    batch.forEach((draft, index) => {
      const alone = play([draft], events, (indexes) => (indexes.includes(index) ? [0] : []));
      expect(stateAt(segment, index)).toEqual(stateAt(alone.segment, 0));
    });
  });
  fc.assert(property, options);
});

test("the state does not depend on when, or how often, a sweep runs", () => {
  const property = fc.property(drafts, history, fc.array(fc.nat(200)), (batch, events, sweeps) => {
    const { segment, now } = play(batch, events);
    const swept = sweeps
      .sort((a, b) => a - b)
      .reduce((state, ms) => advance(state, { now: now + ms, settings }), segment);
    const moment = { now: now + 200, settings };
    expect(advance(swept, moment)).toEqual(advance(segment, moment));
  });
  fc.assert(property, options);
});

test("repeating a command changes nothing more, which is what makes retries safe", () => {
  const property = fc.property(drafts, history, steps, (batch, events, step) => {
    const { segment, now } = play(batch, events);
    const once = stepMessages([0, 1, 2], step)(advance(segment, { now, settings }), { now, settings });
    expect(stepMessages([0, 1, 2], step)(once.segment, { now, settings }).segment).toEqual(once.segment);
  });
  fc.assert(property, options);
});
