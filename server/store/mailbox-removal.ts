import { segmentIdRange } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";

const segmentsPerDelete = 1000;

/** Says whether the mailbox is gone. If so it deletes all that it stored, in steps that stay within the query limit. */
export async function removeMailboxIfGone(database: Database, mailbox: string): Promise<boolean> {
  const { segments, traffic, alerts } = database;
  // A feed has its endpoint's id, and a topic of notices that of its account or site.
  for (const owners of [database.topics, database.identities, database.sites, database.accounts]) {
    if (await owners.countDocuments({ _id: mailbox }, queryLimit)) return false;
  }
  const { from, to } = segmentIdRange(mailbox);
  for (;;) {
    const found = await segments
      .find(
        { mailbox, _id: { $gte: from, $lt: to } },
        { projection: { _id: 1 }, limit: segmentsPerDelete, hint: "_id_", ...queryLimit },
      )
      .toArray();
    if (found.length === 0) break;
    await segments.deleteMany({ mailbox, _id: { $in: found.map(({ _id }) => _id) } }, { hint: "_id_", ...queryLimit });
  }
  await traffic.deleteMany({ mailbox }, queryLimit);
  await alerts.deleteOne({ _id: mailbox }, queryLimit);
  return true;
}
