import { segmentIdRange } from "../mailbox/ids.ts";
import { type Database, queryLimit } from "./database.ts";

const segmentsPerDelete = 1000;

/** Deletes all that a mailbox stored, in steps that each stay within the query limit. */
export async function removeMailbox({ segments, traffic }: Database, mailbox: string): Promise<void> {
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
}
