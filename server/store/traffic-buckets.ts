import { day, hour, minute } from "../base/clock.ts";
import { addTraffic, noTraffic, type Traffic } from "../mailbox/traffic.ts";
import { type Database, queryLimit } from "./database.ts";

const periods = {
  lastHour: { lengthMs: hour, spanMs: minute },
  lastDay: { lengthMs: day, spanMs: hour },
  lastMonth: { lengthMs: 30 * day, spanMs: day },
} as const;

export type RecentTraffic = Record<keyof typeof periods, Traffic>;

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

/** Each period includes the whole bucket in which it starts. */
export async function readTraffic(database: Database, mailbox: string, now: number): Promise<RecentTraffic> {
  const ranges = Object.values(periods).map(({ lengthMs, spanMs }) => ({
    mailbox,
    spanMs,
    startAt: { $gt: now - lengthMs - spanMs },
  }));
  const buckets = await database.traffic.find({ $or: ranges }, { batchSize: 200, ...queryLimit }).toArray();
  const total = (period: keyof typeof periods): Traffic =>
    buckets.filter(({ spanMs }) => spanMs === periods[period].spanMs).reduce<Traffic>(addTraffic, noTraffic());
  return { lastHour: total("lastHour"), lastDay: total("lastDay"), lastMonth: total("lastMonth") };
}
