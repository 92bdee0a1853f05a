import { Refusal } from "../base/refusal.ts";
import { hasEnded, isWaiting, lifetimeFrom, type Run, record } from "./run.ts";
import type { Step } from "./segment.ts";

/** The old receipt is voided, or a repeat of the old ack would end the message again. */
export function redrive(operator: string): Step {
  return (run, { now, settings }) => {
    if (run.state !== "dead" && !hasEnded(run)) return run;
    if (!run.hasContent) return new Refusal("WRONG_STATE", "the message's body was not kept");
    return {
      ...record(run, { kind: "redriven", at: now, endpoint: operator }),
      state: "ready",
      ...lifetimeFrom(now, settings.lifetimeMs, settings),
      forgetAt: Infinity,
      deliveries: 0,
      excused: 0,
      failures: 0,
      isSkipped: false,
      lease: run.lease && { ...run.lease, id: "" },
    };
  };
}

export function extendLifetime(lifetimeMs: number): Step {
  return (run, { now, settings }) => {
    const extended = lifetimeFrom(Math.max(now, run.readyAt), lifetimeMs, settings);
    return isWaiting(run) && extended.expiresAt > run.expiresAt ? { ...run, ...extended } : run;
  };
}

export function isOverdue(run: Run, now: number): boolean {
  return isWaiting(run) && run.warnAt <= now;
}

export const markWarned: Step = (run, { now }) => (isOverdue(run, now) ? { ...run, warnAt: Infinity } : run);
