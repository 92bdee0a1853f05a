import { quote, Refusal } from "../base/refusal.ts";
import { messageExpired, wrongState } from "./receipt-rules.ts";
import { end, hasEnded, type Lease, type LeaseTerms, lease, liveLease, requeue } from "./run.ts";
import type { Step } from "./segment.ts";

/** Who acts on a message by id, and under which label. */
export interface Actor {
  readonly endpointId: string;
  readonly endpoint: string;
  readonly owner: string;
  /** Acts whoever holds the message. */
  readonly force: boolean;
}

export function assign(terms: LeaseTerms): Step {
  return (run, { now, settings }) => {
    const held = liveLease(run);
    if (held) return isHeldBy(held, terms) ? run : heldByOther(held);
    if (run.state !== "ready") return wrongState(run);
    if (settings.paused) return new Refusal("WRONG_STATE", "the mailbox is paused");
    return lease(run, terms, now);
  };
}

/** For an endpoint's own feed, where whatever is leased is leased to it. */
export function fetchById(terms: LeaseTerms): Step {
  const take = assign(terms);
  return (run, moment) => {
    if (!liveLease(run)) return take(run, moment);
    return moment.now < run.expiresAt ? run : messageExpired();
  };
}

/** An ack without a receipt, for an endpoint's own feed. What it never took must at least be ready. */
export function confirm(endpoint: string): Step {
  return (run, { now, settings }) => {
    if (run.state === "acked") return run;
    if (run.state === "deleted" || (run.state !== "ready" && !run.lease)) return wrongState(run);
    return end(run, "acked", { kind: "acked", at: now, endpoint }, settings);
  };
}

export function releaseById(actor: Actor): Step {
  return (run, { now, settings }) => {
    const held = liveLease(run);
    if (!held) return hasEnded(run) ? wrongState(run) : run;
    if (!actor.force && !isHeldBy(held, actor)) return heldByOther(held);
    return requeue(run, { kind: "released", at: now, endpoint: actor.endpoint }, 0, settings);
  };
}

/** Releases the leases of holders that have left, or have lost their right to the mailbox. */
export function evict(isGone: (held: Lease) => boolean): Step {
  return (run, { now, settings }) => {
    const held = liveLease(run);
    return held && isGone(held) ? requeue(run, { kind: "released", at: now }, 0, settings) : run;
  };
}

/** A message that has ended keeps its fate, and loses the body that was kept for redrive. */
export function deleteById(actor: Actor): Step {
  return (run, { now, settings }) => {
    if (hasEnded(run)) return run.hasContent ? { ...run, hasContent: false } : run;
    const held = liveLease(run);
    if (held && !actor.force && !isHeldBy(held, actor)) return heldByOther(held);
    return end(run, "deleted", { kind: "deleted", at: now, endpoint: actor.endpoint }, settings);
  };
}

/** Any past lease makes it too late, since a reader in a dead zone may be acting on the message. */
export function cancel(sender: string): Step {
  return (run, { now, settings }) => {
    if (run.lease) return new Refusal("TOO_LATE", `a reader has taken the message, and it is now ${run.state}`);
    if (run.state === "acked") return new Refusal("TOO_LATE", "its recipient has confirmed the message");
    if (run.state === "replaced") return new Refusal("TOO_LATE", "another message of its record stands for it");
    if (run.state === "deleted") return run;
    if (run.standsForOthers) return new Refusal("TOO_LATE", "the message stands for other posts of its record");
    // An expired message is cancelled too, or a redrive could still deliver it.
    return end(run, "deleted", { kind: "cancelled", at: now, endpoint: sender }, settings);
  };
}

function isHeldBy(held: Lease, { endpointId, owner }: Pick<Actor, "endpointId" | "owner">): boolean {
  return held.endpointId === endpointId && held.owner === owner;
}

function heldByOther({ endpoint, owner }: Lease): Refusal {
  const label = owner ? ` as ${quote(owner)}` : "";
  return new Refusal("HELD_BY_OTHER", `${quote(endpoint)} holds the message${label}`);
}
