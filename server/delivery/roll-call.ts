import { chunks } from "../base/chunks.ts";
import { Refusal } from "../base/refusal.ts";
import { covers } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import { isStamp, mailboxIdOf, messageId, segmentId } from "../mailbox/ids.ts";
import type { State } from "../mailbox/run.ts";
import { countCopies, findCopies } from "../store/copy-states.ts";
import { findPublication } from "../store/publication-queries.ts";
import { getMessage } from "./inspect.ts";
import type { Writing } from "./segment-editor.ts";
import { sweep } from "./sweep.ts";

export interface RollCallQuery {
  readonly id: string;
  readonly states: readonly State[];
  /** The id of the last copy on the page before. */
  readonly after: string;
  readonly limit: number;
}

type Counts = Record<"acked" | "waiting" | "expired" | "dead" | "deleted" | "replaced" | "forgotten", number>;

export interface RollCall {
  /** On the first page only, since they take a look at every copy. */
  readonly counts?: Counts;
  readonly recipients: { endpoint: string; state: State; id: string }[];
}

const copiesPerQuery = 2000;

export function rollCall(parts: Writing, caller: Caller, query: RollCallQuery): Promise<RollCall> {
  return isStamp(query.id) ? ofPublication(parts, caller, query) : ofMessage(parts, caller, query);
}

async function ofPublication(parts: Writing, caller: Caller, query: RollCallQuery): Promise<RollCall> {
  const { identity, account } = caller;
  const publication = await findPublication(parts.database, account.id, query.id);
  if (!publication) throw noPublication();
  const { senderId, site } = publication.envelope;
  if (senderId !== identity._id && !(identity.kind === "admin" && covers(identity, site))) throw noPublication();

  await sweep(parts, { account: account.id });
  const lastFeedId = mailboxIdOf(query.after);
  const feedIds = publication.recipientIds.filter((feedId) => feedId > lastFeedId);
  const recipients = await listRecipients(parts, caller, feedIds, query);
  if (query.after) return { recipients };
  const found = [];
  for (const ids of copyIds(feedIds, query.id)) found.push(...(await countCopies(parts.database, ids)));
  return { recipients, counts: countsOf(feedIds.length, found) };
}

async function listRecipients(
  { database, directory }: Writing,
  caller: Caller,
  feedIds: readonly string[],
  { id, states, limit }: RollCallQuery,
): Promise<RollCall["recipients"]> {
  const recipients: RollCall["recipients"] = [];
  for (const ids of copyIds(feedIds, id)) {
    const copies = await findCopies(database, ids, states);
    for (const some of chunks(copies, limit)) {
      const feeds = await findFeeds(directory, caller, { _id: some.map(({ _id }) => mailboxIdOf(_id)) });
      const names = new Map(feeds.map((feed) => [feed.id, feed.name]));
      for (const { _id, state } of some) {
        const endpoint = names.get(mailboxIdOf(_id));
        if (endpoint && recipients.push({ endpoint, state, id: messageId(_id, 0) }) === limit) return recipients;
      }
    }
  }
  return recipients;
}

/** As many at a time as one query takes. */
function* copyIds(feedIds: readonly string[], publicationId: string): Generator<string[]> {
  for (const some of chunks(feedIds, copiesPerQuery)) yield some.map((feedId) => segmentId(feedId, publicationId));
}

/** A message to one endpoint is its own only copy. */
async function ofMessage(parts: Writing, caller: Caller, { id, states, after }: RollCallQuery): Promise<RollCall> {
  const { mailbox, run } = await getMessage(parts, caller, id);
  if (mailbox.kind !== "feed") throw noPublication();
  const isListed = id > after && (states.length === 0 || states.includes(run.state));
  return {
    counts: after ? undefined : countsOf(1, [{ state: run.state, count: 1 }]),
    recipients: isListed ? [{ endpoint: mailbox.name, state: run.state, id }] : [],
  };
}

function countsOf(copies: number, found: readonly { state: State; count: number }[]): Counts {
  const counts = { acked: 0, waiting: 0, expired: 0, dead: 0, deleted: 0, replaced: 0, forgotten: copies };
  for (const { state, count } of found) {
    counts[state === "delayed" || state === "ready" || state === "leased" ? "waiting" : state] += count;
    counts.forgotten -= count;
  }
  return counts;
}

function noPublication(): Refusal {
  return new Refusal("NOT_FOUND", "there is no such publication, or its history is over");
}
