import { Refusal } from "../base/refusal.ts";
import { hasEnded, record } from "./run.ts";
import type { Step } from "./segment.ts";

/** The old receipt is voided, or a repeat of the old ack would end the message again. */
export function redrive(operator: string): Step {
  return (run, { now, settings }) => {
    if (run.state !== "dead" && !hasEnded(run)) return run;
    if (!run.hasContent) return new Refusal("WRONG_STATE", "the message's body was not kept");
    return {
      ...record(run, { kind: "redriven", at: now, endpoint: operator }),
      state: "ready",
      expiresAt: now + settings.lifetimeMs,
      forgetAt: Infinity,
      deliveries: 0,
      failures: 0,
      lease: run.lease && { ...run.lease, id: "" },
    };
  };
}

export function extendLifetime(lifetimeMs: number): Step {
  return (run, { now }) => {
    if (run.state === "dead" || hasEnded(run)) return run;
    const expiresAt = Math.max(now, run.readyAt) + lifetimeMs;
    return expiresAt > run.expiresAt ? { ...run, expiresAt } : run;
  };
}
