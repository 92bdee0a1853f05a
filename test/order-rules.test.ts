import fc from "fast-check";
import { expect, test } from "vitest";
import { leaseUnder, readyRuns, take } from "../server/mailbox/lease-rules.ts";
import { newSegment } from "../server/mailbox/new-segment.ts";
import { redrive } from "../server/mailbox/operator-rules.ts";
import { promote } from "../server/mailbox/order-rules.ts";
import { assign, deleteById } from "../server/mailbox/owner-rules.ts";
import { ack, extend, release } from "../server/mailbox/receipt-rules.ts";
import { hasEnded } from "../server/mailbox/run.ts";
import { runAt } from "../server/mailbox/segment.ts";
import { topicDefaults } from "../server/mailbox/settings.ts";
import { stepMessages } from "../server/mailbox/step-messages.ts";
import { advance } from "../server/mailbox/time-rules.ts";
import { summarize } from "../server/store/segment-summary.ts";

const holder = { endpointId: "e", endpoint: "e", reader: "", owner: "" };
const group = { key: "g", isHead: false, coalescing: "none", type: "", tookPlace: false };
const drafts = fc.array(
  fc.record({ delayMs: fc.constantFrom(0, 0, 0, 9), lifetimeMs: fc.constantFrom(40, Infinity), size: fc.constant(1) }),
  { minLength: 2, maxLength: 6 },
);
const commands = fc.array(
  fc.record({
    name: fc.constantFrom("take", "take", "take", "assign", "ack", "extend", "release", "fail", "delete", "redrive"),
    indexes: fc.array(fc.nat(5), { minLength: 1, maxLength: 3 }),
    leasesBack: fc.nat(1),
    afterMs: fc.constantFrom(0, 0, 1, 6),
  }),
  { maxLength: 40, size: "max" },
);

function ruleFor({ name, indexes, leasesBack }, leases) {
  const proof = { endpointId: "e", leaseId: leases.at(-1 - leasesBack) ?? "none" };
  const newTerms = () => ({ ...holder, id: leases.push(leases.length + 1), durationMs: 5 });
  if (name === "take") return take(readyRuns, { messages: indexes.length, bytes: 9 }, leaseUnder(newTerms()));
  const steps = {
    assign: () => assign(newTerms()),
    ack: () => ack(proof),
    extend: () => extend(proof, 8),
    release: () => release(proof, { error: "" }),
    fail: () => release(proof, { error: "failed" }),
    delete: () => deleteById({ ...holder, force: true }),
    redrive: () => redrive("e"),
  };
  return stepMessages(indexes, steps[name]());
}

test("whatever is done to a group's head, one lease holds it, and nothing is handed out past an open message", () => {
  let handedOut = 0;
  const property = fc.property(drafts, commands, fc.boolean(), (batch, history, skipDead) => {
    const settings = { ...topicDefaults, maxFailures: 2, maxDeliveries: 3, minBackoffMs: 2, skipDead };
    const leases = [];
    let now = 0;
    let segment = newSegment("s", batch, group, { now, settings });
    for (const command of history) {
      now += command.afterMs;
      const moment = { now, settings };
      const before = promote(advance(segment, moment), moment);
      segment = ruleFor(command, leases)(before, moment).segment;

      const runs = batch.map((_, index) => runAt(segment, index));
      const leased = runs.filter(({ state }) => state === "leased");
      expect(new Set(leased.map(({ lease }) => lease.id)).size).toBeLessThanOrEqual(1);
      runs.forEach((run, index) => {
        if (run.state !== "leased" || runAt(before, index).state === "leased") return;
        handedOut += 1;
        const isBehind = (earlier) =>
          hasEnded(earlier) || earlier.state === "leased" || (skipDead && earlier.state === "dead");
        expect(runs.slice(0, index).every(isBehind)).toBe(true);
      });
      // Or a claim would find it again and again, or never.
      expect(summarize(segment).claimOrder <= now).toBe(readyRuns(segment, now).length > 0);
    }
  });
  fc.assert(property, { seed: 8470, numRuns: 1000 });
  expect(handedOut).toBeGreaterThan(1000);
});
