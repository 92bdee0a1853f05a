import { groupBy } from "../base/group-by.ts";
import { isLeftOffReaders } from "../directory/access.ts";
import { deleteListenerOf } from "../directory/listener-removal.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { toTopic } from "../directory/mailboxes.ts";
import { deleteRoutesOf } from "../directory/routes.ts";
import { everyMessage } from "../mailbox/filter.ts";
import { mailboxIdOf, segmentIdRange } from "../mailbox/ids.ts";
import { isHeldByDead } from "../mailbox/order-rules.ts";
import type { State } from "../mailbox/run.ts";
import type { Subject } from "../store/change-documents.ts";
import { deleteRow, findRows } from "../store/directory-queries.ts";
import { removeMailboxIfGone } from "../store/mailbox-removal.ts";
import { type Search, searchSegments } from "../store/segment-search.ts";
import { releaseLeases } from "./release-leases.ts";
import type { Writing } from "./segment-editor.ts";

/**
 * Does to messages what a change of the directory implies. It asks the database, never the cache,
 * before it deletes.
 */
export async function reconcile(parts: Writing, { kind, account, id }: Subject): Promise<void> {
  if (kind === "identity") await reconcileIdentity(parts, account, id);
  else if (kind === "topic") await reconcileTopic(parts, account, id);
  else if (kind === "site") await removeMailbox(parts, id);
  else if (kind === "account") await reconcileAccount(parts, account);
}

async function reconcileAccount(parts: Writing, account: string): Promise<void> {
  const [record] = await findRows(parts.database.accounts, { _id: account });
  if (record?.feedSettings?.skipDead) await skipDead(parts, inState("dead", account));
}

async function reconcileIdentity(parts: Writing, account: string, id: string): Promise<void> {
  const { database, directory } = parts;
  const [identity] = await findRows(database.identities, { _id: id });
  if (identity) {
    if ((await findMailbox(directory, account, id))?.settings.skipDead)
      await skipDead(parts, inState("dead", account, id));
    if (identity.keyHash) return;
  } else {
    await removeMailbox(parts, id);
    await deleteRow(database.subscriptions, id);
    await deleteRoutesOf(directory, account, id);
  }
  await releaseLeases(parts, { account, lookup: { by: "holder", endpointId: id } }, (held) => held.endpointId === id);
}

async function reconcileTopic(parts: Writing, account: string, id: string): Promise<void> {
  const [record] = await findRows(parts.database.topics, { _id: id });
  if (!record) return removeMailbox(parts, id);
  const topic = toTopic(record);
  if (topic.settings.skipDead) await skipDead(parts, inState("dead", account, id));
  if (topic.settings.readers.length === 0) return;
  await releaseLeases(parts, inState("leased", account, id), (held) => isLeftOffReaders(held.endpoint, topic));
}

async function removeMailbox({ database, directory }: Writing, id: string): Promise<void> {
  if (await removeMailboxIfGone(database, id)) await deleteListenerOf(directory, id);
}

/** Lets the groups go on that a dead message held before their mailbox chose to skip it. */
async function skipDead({ database, directory, editor }: Writing, search: Search): Promise<void> {
  for await (const page of searchSegments(database, search)) {
    const held = page.map(({ segment }) => segment).filter(isHeldByDead);
    for (const [mailboxId, segments] of groupBy(held, ({ id }) => mailboxIdOf(id))) {
      const mailbox = await findMailbox(directory, search.account, mailboxId);
      if (mailbox?.settings.skipDead) await Promise.all(segments.map(({ id }) => editor.refresh(mailbox, id)));
    }
  }
}

function inState(state: State, account: string, mailboxId?: string): Search {
  const lookup = { by: "filter", filter: { ...everyMessage, states: [state] } } as const;
  return { account, lookup, ...(mailboxId && { mailboxIds: [mailboxId], range: segmentIdRange(mailboxId) }) };
}
