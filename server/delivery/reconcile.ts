import { isLeftOffReaders } from "../directory/access.ts";
import { toTopic } from "../directory/mailboxes.ts";
import { deleteRoutesOf } from "../directory/routes.ts";
import { everyMessage } from "../mailbox/filter.ts";
import { segmentIdRange } from "../mailbox/ids.ts";
import type { Subject } from "../store/change-documents.ts";
import { deleteRow, findRows } from "../store/directory-queries.ts";
import { removeMailboxIfGone } from "../store/mailbox-removal.ts";
import { releaseLeases } from "./release-leases.ts";
import type { Writing } from "./segment-editor.ts";

/**
 * Does to messages what a change of the directory implies. It asks the database, never the cache,
 * before it deletes.
 */
export async function reconcile(parts: Writing, { kind, account, id }: Subject): Promise<void> {
  const { database } = parts;
  if (kind === "identity") {
    const [identity] = await findRows(database.identities, { _id: id });
    if (identity?.keyHash) return;
    if (!identity) {
      await removeMailboxIfGone(database, id);
      await deleteRow(database.subscriptions, id);
      await deleteRoutesOf(parts.directory, account, id);
    }
    await releaseLeases(parts, { account, lookup: { by: "holder", endpointId: id } }, (held) => held.endpointId === id);
  } else if (kind === "site") {
    await removeMailboxIfGone(database, id);
  } else if (kind === "topic") {
    const [record] = await findRows(database.topics, { _id: id });
    if (!record) return removeMailboxIfGone(database, id);
    const topic = toTopic(record);
    if (topic.settings.readers.length === 0) return;
    const lookup = { by: "filter", filter: { ...everyMessage, states: ["leased"] } } as const;
    const search = { account, lookup, mailboxIds: [id], range: segmentIdRange(id) };
    await releaseLeases(parts, search, (held) => isLeftOffReaders(held.endpoint, topic));
  }
}
