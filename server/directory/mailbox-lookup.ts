import { quote } from "../base/refusal.ts";
import { checkLimit } from "../mailbox/limits.ts";
import { findRows } from "../store/directory-queries.ts";
import { denied, type reaches } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { type AnyMailbox, type Feed, toFeed } from "./mailboxes.ts";
import { checkName } from "./names.ts";
import { notFound } from "./records.ts";
import { matchTopics, parseTopicPatterns } from "./topic-lookup.ts";

/** The mailboxes that a call names. */
export interface MailboxNames {
  readonly topics: readonly string[];
  /** The caller's own. */
  readonly feed: boolean;
  readonly feeds: readonly string[];
}

export const noMailboxes: MailboxNames = { topics: [], feed: false, feeds: [] };

export function namesNothing({ topics, feed, feeds }: MailboxNames): boolean {
  return topics.length === 0 && !feed && feeds.length === 0;
}

/** Finds nothing outside the account, which is what keeps ids and receipts within it. */
export async function findMailbox(
  { cache }: Directory,
  accountId: string,
  mailboxId: string,
): Promise<AnyMailbox | undefined> {
  const account = await cache.account(accountId);
  const topic = account?.topicById(mailboxId);
  if (!account || topic) return topic;
  const endpoint = await cache.identity(mailboxId);
  // Missing that has brought the cache up to date, so a topic that was just created is found now.
  return endpoint?.account === accountId ? toFeed(account.record, endpoint) : account.topicById(mailboxId);
}

export function ownFeed({ identity, account }: Caller): Feed {
  if (identity.kind === "admin") throw denied("an admin key has no feed");
  return toFeed(account.record, identity);
}

/** The feeds of those endpoints that exist, read from the database so that none is stale. */
export async function findFeeds(
  { database }: Directory,
  { account }: Pick<Caller, "account">,
  by: { name: readonly string[] } | { _id: readonly string[] } | { site: readonly string[]; kind: "device" },
): Promise<Feed[]> {
  if (Object.values(by).some((values) => values.length === 0)) return [];
  const found = await findRows(database.identities, { account: account.id, ...by });
  return found.filter(({ kind }) => kind !== "admin").map((endpoint) => toFeed(account.record, endpoint));
}

/** The named mailboxes, or else the caller's topics and feed. `needs` is the access that each must allow. */
export async function chooseMailboxes(
  directory: Directory,
  caller: Caller,
  names: MailboxNames,
  needs: typeof reaches,
): Promise<AnyMailbox[]> {
  const { identity, account } = caller;
  const patterns = parseTopicPatterns(caller, names.topics);
  checkLimit("feeds", names.feeds.length, "batchItems");
  const feedNames = new Set(names.feeds.map((name) => checkName("an endpoint's name", name)));
  if (names.feed) feedNames.add(ownFeed(caller).name);
  const allows = (mailbox: AnyMailbox): boolean => needs(identity, mailbox);
  await directory.cache.catchUp();
  if (namesNothing(names)) {
    return [...account.topics().filter(allows), ...(identity.kind === "admin" ? [] : [ownFeed(caller)])];
  }

  const topics = matchTopics(caller, patterns, {
    allows,
    check(topic) {
      if (!allows(topic)) throw denied(`this key does not allow that on ${quote(topic.name)}`);
    },
  });
  const feeds = (await findFeeds(directory, caller, { name: [...feedNames] })).filter(allows);
  for (const { name } of feeds) feedNames.delete(name);
  for (const name of feedNames) throw notFound("feed", name);
  return [...topics, ...feeds];
}
