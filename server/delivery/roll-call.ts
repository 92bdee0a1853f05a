import { Refusal } from "../base/refusal.ts";
import { covers } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import { isStamp, type MessageRef, messageId, parseMessageId, segmentId } from "../mailbox/ids.ts";
import { isWaiting, type State } from "../mailbox/run.ts";
import { runAt } from "../mailbox/segment.ts";
import { advance } from "../mailbox/time-rules.ts";
import { findPublication } from "../store/publication-queries.ts";
import { readStates } from "../store/segment-reads.ts";
import { getMessage } from "./inspect.ts";
import type { Writing } from "./segment-editor.ts";

export interface RollCallQuery {
  readonly id: string;
  readonly states: readonly State[];
  /** The id of the last copy on the page before. */
  readonly after: string;
  readonly limit: number;
}

export interface RollCall {
  /** On the first page only, since they take a look at every copy. */
  readonly counts?: Record<"acked" | "waiting" | "expired" | "dead" | "deleted" | "replaced" | "forgotten", number>;
  readonly recipients: { endpoint: string; state: State; id: string }[];
}

const copiesPerQuery = 1000;

export async function rollCall(
  parts: Writing,
  caller: Caller,
  { id, states, after, limit }: RollCallQuery,
): Promise<RollCall> {
  const copies = (await copiesOf(parts, caller, id)).filter((copy) => messageId(copy.segmentId, copy.index) > after);
  const counts = { acked: 0, waiting: 0, expired: 0, dead: 0, deleted: 0, replaced: 0, forgotten: copies.length };
  const recipients: RollCall["recipients"] = [];
  for (let from = 0; from < copies.length && (!after || recipients.length < limit); from += copiesPerQuery) {
    const page = copies.slice(from, from + copiesPerQuery);
    const [stored, feeds] = await Promise.all([
      readStates(
        parts.database,
        page.map(({ segmentId }) => segmentId),
        "committed",
      ),
      findFeeds(parts.directory, caller, { _id: page.map(({ mailboxId }) => mailboxId) }),
    ]);
    const segmentsById = new Map(stored.map(({ segment }) => [segment.id, segment]));
    const feedsById = new Map(feeds.map((feed) => [feed.id, feed]));
    const now = parts.clock.now();
    for (const { mailboxId, segmentId, index } of page) {
      const [segment, feed] = [segmentsById.get(segmentId), feedsById.get(mailboxId)];
      const run = segment && feed && runAt(advance(segment, { now, settings: feed.settings }), index);
      if (!run || !feed) continue;
      counts[isWaiting(run) ? "waiting" : (run.state as keyof typeof counts)] += 1;
      counts.forgotten -= 1;
      if (recipients.length < limit && (states.length === 0 || states.includes(run.state))) {
        recipients.push({ endpoint: feed.name, state: run.state, id: messageId(segmentId, index) });
      }
    }
  }
  return { counts: after ? undefined : counts, recipients };
}

/** A message to one endpoint is its own only copy. */
async function copiesOf(parts: Writing, caller: Caller, id: string): Promise<MessageRef[]> {
  const { identity, account } = caller;
  const missing = new Refusal("NOT_FOUND", "there is no such publication, or its history is over");
  if (!isStamp(id)) {
    if ((await getMessage(parts, caller, id)).mailbox.kind !== "feed") throw missing;
    return [parseMessageId(id)];
  }
  const publication = await findPublication(parts.database, account.id, id);
  if (!publication) throw missing;
  const { senderId, site } = publication.envelope;
  if (senderId !== identity._id && !(identity.kind === "admin" && covers(identity, site))) throw missing;
  return publication.recipientIds.map((mailboxId) => ({ mailboxId, segmentId: segmentId(mailboxId, id), index: 0 }));
}
