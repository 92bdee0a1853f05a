import type { EventKind } from "./run.ts";
import { runAt, type Segment } from "./segment.ts";

export const trafficKinds = [
  "posted",
  "delivered",
  "acked",
  "failed",
  "died",
  "expired",
  "deleted",
  "replaced",
] as const;
export type TrafficKind = (typeof trafficKinds)[number];
export type Traffic = Record<TrafficKind, number>;

const countedAs: Partial<Record<EventKind, TrafficKind>> = {
  delivered: "delivered",
  acked: "acked",
  failed: "failed",
  died: "died",
  expired: "expired",
  deleted: "deleted",
  cancelled: "deleted",
  replaced: "replaced",
  ignored: "acked",
};

export function noTraffic(): Traffic {
  return { posted: 0, delivered: 0, acked: 0, failed: 0, died: 0, expired: 0, deleted: 0, replaced: 0 };
}

export function addTraffic(total: Traffic, more: Partial<Traffic>): Traffic {
  for (const kind of trafficKinds) total[kind] += more[kind] ?? 0;
  return total;
}

/** Counts what one write did, from the events that it added to timelines. */
export function trafficBetween(before: Segment | undefined, after: Segment): Traffic {
  const traffic = noTraffic();
  if (!before) traffic.posted = after.sizes.length;
  for (const run of after.runs) {
    const lastKnown = before && runAt(before, run.from)?.timeline.at(-1);
    for (const event of run.timeline.slice(lastKnown ? run.timeline.lastIndexOf(lastKnown) + 1 : 0)) {
      const kind = countedAs[event.kind];
      if (kind) traffic[kind] += run.to - run.from;
    }
  }
  return traffic;
}
