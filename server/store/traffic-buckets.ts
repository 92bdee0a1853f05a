import { day, hour, minute } from "../base/clock.ts";
import { addTraffic, noTraffic, type Traffic, trafficKinds } from "../mailbox/traffic.ts";
import { type Database, queryLimit } from "./database.ts";

const periods = {
  lastHour: { lengthMs: hour, spanMs: minute },
  lastDay: { lengthMs: day, spanMs: hour },
  lastMonth: { lengthMs: 30 * day, spanMs: day },
} as const;

export type Period = keyof typeof periods;
export type RecentTraffic = Record<Period, Traffic>;

/** Stands in for a mailbox's id, in the buckets that sum up an account or one of its sites. */
export function totalId(account: string, site: string): string {
  return `${account}/${site}`;
}

export interface TrafficCount {
  readonly mailbox: string;
  readonly at: number;
  readonly traffic: Traffic;
}

export async function saveTraffic(database: Database, counts: readonly TrafficCount[]): Promise<void> {
  const increments = counts.flatMap(({ mailbox, at, traffic }) =>
    Object.values(periods).map(({ lengthMs, spanMs }) => {
      const startAt = at - (at % spanMs);
      const update = { $inc: traffic, $setOnInsert: { removeAt: new Date(startAt + spanMs + lengthMs) } };
      return { updateOne: { filter: { mailbox, spanMs, startAt }, update, upsert: true } };
    }),
  );
  await database.traffic.bulkWrite(increments, { ordered: false, ...queryLimit });
}

/** Reads many mailboxes in one query. Each period includes the whole bucket in which it starts. */
export async function readTraffic(
  { traffic }: Database,
  mailboxIds: readonly string[],
  now: number,
): Promise<(mailboxId: string) => RecentTraffic> {
  const recent = Object.values(periods).map(({ lengthMs, spanMs }) => ({
    spanMs,
    startAt: { $gt: now - lengthMs - spanMs },
  }));
  const sums = Object.fromEntries(trafficKinds.map((kind) => [kind, { $sum: `$${kind}` }]));
  const found = await traffic
    .aggregate<Traffic & { _id: { mailbox: string; spanMs: number } }>(
      [
        { $match: { mailbox: { $in: mailboxIds }, $or: recent } },
        { $group: { _id: { mailbox: "$mailbox", spanMs: "$spanMs" }, ...sums } },
      ],
      { batchSize: 3 * mailboxIds.length + 1, ...queryLimit },
    )
    .toArray();
  const totals = new Map(found.map(({ _id, ...total }) => [_id.mailbox + _id.spanMs, total]));
  return (mailboxId) => {
    const total = (period: Period): Traffic => totals.get(mailboxId + periods[period].spanMs) ?? noTraffic();
    return { lastHour: total("lastHour"), lastDay: total("lastDay"), lastMonth: total("lastMonth") };
  };
}

/** Every bucket of a period, oldest first, with the one that is under way. */
export async function readSeries(
  { traffic }: Database,
  mailbox: string,
  period: Period,
  now: number,
): Promise<{ startAt: number; traffic: Traffic }[]> {
  const { lengthMs, spanMs } = periods[period];
  const firstAt = now - (now % spanMs) - lengthMs + spanMs;
  const found = await traffic.find({ mailbox, spanMs, startAt: { $gte: firstAt } }, queryLimit).toArray();
  return Array.from({ length: lengthMs / spanMs }, (_, index) => {
    const startAt = firstAt + index * spanMs;
    return { startAt, traffic: addTraffic(noTraffic(), found.find((bucket) => bucket.startAt === startAt) ?? {}) };
  });
}
