import { randomId } from "../base/random-id.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { AlertDocument, Losses } from "./alert-document.ts";
import { type Database, queryLimit } from "./database.ts";

const after = { returnDocument: "after", ...queryLimit } as const;

function plus(field: string, count: number) {
  return { $add: [{ $ifNull: [`$${field}`, 0] }, count] };
}

export async function addLosses(
  { alerts }: Database,
  counts: readonly (Losses & { mailbox: Mailbox })[],
  now: number,
): Promise<void> {
  const updates = counts.map(({ mailbox, expired, died }) => {
    const $set = {
      account: mailbox.account,
      expired: plus("expired", expired),
      died: plus("died", died),
      untold: plus("untold", mailbox.kind === "feed" ? expired : 0),
      dueAt: { $ifNull: ["$dueAt", { $max: ["$quietUntil", now] }] },
    };
    return { updateOne: { filter: { _id: mailbox.id }, update: [{ $set }], upsert: true } };
  });
  await alerts.bulkWrite(updates, { ordered: false, ...queryLimit });
}

export function findUntold({ alerts }: Database, feedIds: readonly string[]): Promise<string[]> {
  return alerts.distinct("_id", { _id: { $in: feedIds }, untold: { $gt: 0 } }, queryLimit);
}

export async function takeUntold({ alerts }: Database, feedId: string): Promise<number> {
  return (await alerts.findOneAndUpdate({ _id: feedId }, { $set: { untold: 0 } }, queryLimit))?.untold ?? 0;
}

export function findDueAlerts({ alerts }: Database, now: number, limit: number): Promise<AlertDocument[]> {
  return alerts.find({ dueAt: { $lte: now } }, { limit, ...queryLimit }).toArray();
}

/** Moves the losses into a report, unless one is under way. Returns the report that is, if any. */
export async function openReport(
  { alerts }: Database,
  _id: string,
  now: number,
  quietUntil: number,
): Promise<AlertDocument["report"]> {
  const report = { id: { $literal: randomId() }, expired: "$expired", died: "$died" };
  const isDue = { _id, dueAt: { $lte: now }, report: { $exists: false } };
  await alerts.updateOne(isDue, [{ $set: { report, expired: 0, died: 0, quietUntil } }], queryLimit);
  return (await alerts.findOne({ _id }, queryLimit))?.report;
}

/** What was lost meanwhile is due when the quiet time is over. */
export async function closeReport({ alerts }: Database, _id: string, reportId: string): Promise<void> {
  const dueAt = { $cond: [{ $gt: [{ $add: ["$expired", "$died"] }, 0] }, "$quietUntil", "$$REMOVE"] };
  await alerts.updateOne({ _id, "report.id": reportId }, [{ $set: { dueAt, report: "$$REMOVE" } }], queryLimit);
}

/**
 * Returns the id of the backlog to which an overdue message belongs, unless the account knows of it. It is
 * the last backlog if the message was already waiting when that was last seen, and otherwise a new one.
 */
export async function noteOverdue(
  { alerts }: Database,
  { id, account }: Mailbox,
  placeAt: number,
  now: number,
): Promise<string | undefined> {
  const isKnown = { $lte: [placeAt, { $ifNull: ["$backlog.seenAt", -1] }] };
  const backlog = { id: { $cond: [isKnown, "$backlog.id", randomId()] }, seenAt: { $max: ["$backlog.seenAt", now] } };
  const alert = await alerts.findOneAndUpdate({ _id: id }, [{ $set: { account, backlog } }], {
    upsert: true,
    ...after,
  });
  return alert?.backlog?.id === alert?.warnedOf ? undefined : alert?.backlog?.id;
}
