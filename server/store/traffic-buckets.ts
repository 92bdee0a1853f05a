import type { AnyBulkWriteOperation, Collection } from "mongodb";
import { day, hour, minute } from "../base/clock.ts";
import { groupBy } from "../base/group-by.ts";
import { addTraffic, noTraffic, type Traffic, trafficKinds } from "../mailbox/traffic.ts";
import { type Database, queryLimit } from "./database.ts";
import { groupInMemory } from "./group-in-memory.ts";
import { insertUnlessKnown } from "./insert-unless-known.ts";
import type { TrafficDocument } from "./traffic-document.ts";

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

/** From this many mailboxes with the same counts, as a publication leaves them, it pays to write them together. */
const minAlike = 20;

export async function saveTraffic({ traffic: buckets }: Database, counts: readonly TrafficCount[]): Promise<void> {
  const increments: AnyBulkWriteOperation<TrafficDocument>[] = [];
  const keyOf = ({ at, traffic }: TrafficCount): string => [at, ...trafficKinds.map((kind) => traffic[kind])].join();
  for (const alike of groupBy(counts, keyOf).values()) {
    const [{ at, traffic }] = alike;
    for (const { lengthMs, spanMs } of Object.values(periods)) {
      const startAt = at - (at % spanMs);
      const removeAt = new Date(startAt + spanMs + lengthMs);
      let mailboxes = alike.map(({ mailbox }) => mailbox);
      if (alike.length >= minAlike)
        mailboxes = await addToAll(buckets, mailboxes, { spanMs, startAt, removeAt }, traffic);
      const update = { $inc: traffic, $setOnInsert: { removeAt } };
      for (const mailbox of mailboxes) {
        increments.push({ updateOne: { filter: { mailbox, spanMs, startAt }, update, upsert: true } });
      }
    }
  }
  if (increments.length > 0) await buckets.bulkWrite(increments, { ordered: false, ...queryLimit });
}

/** Costs a third of an upsert for each. Returns the mailboxes left to do, whose bucket another server made meanwhile. */
async function addToAll(
  buckets: Collection<TrafficDocument>,
  mailboxes: readonly string[],
  { spanMs, startAt, removeAt }: Pick<TrafficDocument, "spanMs" | "startAt" | "removeAt">,
  traffic: Traffic,
): Promise<string[]> {
  const bucketsOf = (some: readonly string[]) => ({ mailbox: { $in: some }, spanMs, startAt });
  const existing = new Set(await buckets.distinct("mailbox", bucketsOf(mailboxes), queryLimit));
  if (existing.size > 0) await buckets.updateMany(bucketsOf([...existing]), { $inc: traffic }, queryLimit);
  const missing = mailboxes.filter((mailbox) => !existing.has(mailbox));
  const documents = missing.map((mailbox) => ({ mailbox, spanMs, startAt, removeAt, ...traffic }));
  const leftOut = await insertUnlessKnown(buckets, documents, { ordered: false });
  return missing.filter((_, position) => leftOut.has(position));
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
      { batchSize: 3 * mailboxIds.length + 1, ...groupInMemory },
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
