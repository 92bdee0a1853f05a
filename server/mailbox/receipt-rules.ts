import { Refusal } from "../base/refusal.ts";
import { cutShort } from "./limits.ts";
import { die, end, excuse, hasEnded, type Lease, type Moment, type Run, record, requeue } from "./run.ts";
import type { Step } from "./segment.ts";

/** A receipt, with the endpoint that presents it. */
export interface Proof {
  readonly leaseId: string;
  readonly endpointId: string;
}

export interface ReleaseOptions {
  /** Empty when nothing failed. */
  readonly error: string;
  readonly delayMs: number | undefined;
  readonly reject: boolean;
}

/** Accepted however late, even after expiry: the work was done, and nobody else has taken the message. */
export function ack(proof: Proof): Step {
  return ackAs("acked", proof);
}

/** A listener's ack of a message that it has no use for. */
export function ignore(proof: Proof): Step {
  return ackAs("ignored", proof);
}

function ackAs(kind: "acked" | "ignored", proof: Proof): Step {
  return proven(proof, (run, lease, { now, settings }) => {
    if (run.state === "acked") return run;
    if (run.state === "deleted") return wrongState(run);
    return end(run, "acked", { kind, at: now, endpoint: lease.endpoint }, settings);
  });
}

export function release(proof: Proof, options: ReleaseOptions): Step {
  return proven(proof, (run, { endpoint }, moment) => {
    if (hasEnded(run)) return wrongState(run);
    if (!isUnsettled(run)) return run;
    if (options.error || options.reject) return fail(run, endpoint, options, moment);
    return requeue(run, { kind: "released", at: moment.now, endpoint }, options.delayMs ?? 0, moment.settings);
  });
}

/**
 * Releases a lease that never reached its reader, unless a resuming call has handed it out since. It counts
 * toward no limit.
 */
export function giveBack(proof: Proof): Step {
  const plainRelease = release(proof, { error: "", delayMs: undefined, reject: false });
  return (run, moment) => (run.lease?.resumedBy || !isUnsettled(run) ? run : plainRelease(excuse(run), moment));
}

export function extend(proof: Proof, durationMs: number | undefined): Step {
  return proven(proof, (run, lease, { now, settings }) => {
    if (!isUnsettled(run) || (settings.paused && run.state !== "leased")) return wrongState(run);
    const length = durationMs ?? lease.durationMs;
    return { ...run, state: "leased", lease: { ...lease, durationMs: length, endsAt: now + length } };
  });
}

export function messageExpired(): Refusal {
  return new Refusal("EXPIRED", "the message has expired");
}

export function wrongState(run: Run): Refusal {
  return run.state === "expired" ? messageExpired() : new Refusal("WRONG_STATE", `the message is ${run.state}`);
}

function proven(proof: Proof, step: (run: Run, lease: Lease, moment: Moment) => Run | Refusal): Step {
  return (run, moment) => {
    if (run.lease?.id !== proof.leaseId) {
      return new Refusal("TAKEN_OVER", "the message has been taken over since this receipt was given");
    }
    if (run.lease.endpointId !== proof.endpointId) {
      return new Refusal("PERMISSION_DENIED", "a receipt works only for the endpoint that got it");
    }
    return step(run, run.lease, moment);
  };
}

/** The holder has not given the message back, though its lease may have run out. */
function isUnsettled(run: Run): boolean {
  return run.state === "leased" || (run.state === "ready" && run.timeline.at(-1)?.kind === "lapsed");
}

function fail(run: Run, endpoint: string, options: ReleaseOptions, { now, settings }: Moment): Run {
  const error = cutShort(options.error);
  const event = { kind: "failed", at: now, endpoint, error } as const;
  const failed = { ...run, failures: run.failures + 1 };
  if (options.reject) return die(record(failed, event), now, "rejected");
  if (failed.failures >= settings.maxFailures) {
    return die(record(failed, event), now, `failed ${failed.failures} times`);
  }
  // The exponent is capped so that the product stays a number, even when the back-off is zero.
  const backoffMs = Math.min(settings.minBackoffMs * 2 ** Math.min(run.failures, 64), settings.maxBackoffMs);
  return requeue(failed, event, options.delayMs ?? backoffMs, settings);
}
