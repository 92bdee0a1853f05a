import { type Database, queryLimit } from "./database.ts";
import type { ListenerRecord } from "./listener-record.ts";

/** Renews this server's hold on its listeners, takes on those that have no sender, and returns them all. */
export async function holdListeners(
  { listeners }: Database,
  sender: ListenerRecord["sender"],
  packagers: readonly string[],
  now: number,
): Promise<ListenerRecord[]> {
  const canSend = { sending: true, packager: { $in: packagers } };
  const isOwn = { "sender.serverId": sender.serverId };
  const filter = { ...canSend, $or: [isOwn, { "sender.until": { $lte: now } }] };
  const { matchedCount } = await listeners.updateMany(filter, { $set: { sender } }, queryLimit);
  return matchedCount > 0
    ? listeners.find({ ...canSend, ...isOwn }, { batchSize: 10_000, ...queryLimit }).toArray()
    : [];
}

export async function letGoOfListeners({ listeners }: Database, serverId: string): Promise<void> {
  await listeners.updateMany({ "sender.serverId": serverId }, { $set: { "sender.until": 0 } }, queryLimit);
}

export function countListenersDown({ listeners }: Database): Promise<number> {
  return listeners.countDocuments({ sending: true, outage: { $ne: null } }, queryLimit);
}
