import { keepOrder } from "./order-rules.ts";
import { end, hasEnded, liveLease, type Moment, type Run, requeue } from "./run.ts";
import { type Segment, withRuns } from "./segment.ts";
import type { Settings } from "./settings.ts";

/**
 * Applies all that time alone does: delays end, leases lapse, messages expire, kept bodies go.
 * Every read and every rule starts here, so nothing depends on when a sweep runs.
 */
export function advance(segment: Segment, moment: Moment): Segment {
  const { now, settings } = moment;
  const runs = segment.runs.map((stored) => {
    let run = stored;
    while (nextChangeAt(segment, run) <= now) run = changeByTime(segment, run, settings);
    return run;
  });
  return keepOrder(withRuns(segment, runs), moment);
}

/** When time next changes the run. */
export function nextChangeAt(segment: Segment, run: Run): number {
  return Math.min(returnsAt(run), expiresAt(segment, run), run.hasContent ? run.forgetAt : Infinity);
}

/** When time brings the run back into line. */
export function returnsAt(run: Run): number {
  return run.state === "delayed" ? run.readyAt : (liveLease(run)?.endsAt ?? Infinity);
}

/** A reader that took a message in time may finish it, but a requester's deadline waits for nobody. */
function expiresAt(segment: Segment, run: Run): number {
  if (hasEnded(run)) return Infinity;
  if (segment.request) return run.expiresAt;
  const isBeingHandled = run.state === "leased" && run.lease?.endsAt !== Infinity;
  return isBeingHandled || run.state === "dead" ? Infinity : run.expiresAt;
}

function changeByTime(segment: Segment, run: Run, settings: Settings): Run {
  const at = nextChangeAt(segment, run);
  if (at === run.forgetAt) return { ...run, hasContent: false };
  if (at === expiresAt(segment, run)) {
    const expiredAt = Math.max(at, run.timeline.at(-1)?.at ?? at);
    return end(run, "expired", { kind: "expired", at: expiredAt }, settings);
  }
  if (run.state === "delayed") return { ...run, state: "ready" };
  // A lapsed lease is usually a dead zone, so it costs a delivery but not a failure.
  return requeue(run, { kind: "lapsed", at }, 0, settings);
}
