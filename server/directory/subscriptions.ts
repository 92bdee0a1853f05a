import { invalid } from "../base/refusal.ts";
import { checkLabel, checkLimit } from "../mailbox/limits.ts";
import { findRows } from "../store/directory-queries.ts";
import type { Subscription } from "../store/directory-records.ts";
import { replaceSubscriptions } from "../store/endpoint-queries.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { getIdentity } from "./identities.ts";
import { ownFeed } from "./mailbox-lookup.ts";

export async function setSubscriptions(
  directory: Directory,
  caller: Caller,
  endpoint: string,
  given: readonly Subscription[],
): Promise<void> {
  const _id = await idOf(directory, caller, endpoint);
  checkLimit("subscriptions", given.length, "batchItems");
  const allTags = given.flatMap(({ tags }) => tags);
  checkLimit("tags", allTags.length, "tagsPerSubscriptionList");
  for (const tag of allTags) checkLabel("a tag", tag);
  const list = given.map(({ type, tags }) => {
    if (checkLabel("type", type) === 0) throw invalid("a subscription needs a type");
    return { type, tags };
  });
  await replaceSubscriptions(directory.database, { _id, account: caller.account.id, list });
}

export async function getSubscriptions(
  directory: Directory,
  caller: Caller,
  endpoint: string,
): Promise<Subscription[]> {
  const [record] = await findRows(directory.database.subscriptions, { _id: await idOf(directory, caller, endpoint) });
  return record?.list ?? [];
}

async function idOf(directory: Directory, caller: Caller, endpoint: string): Promise<string> {
  return endpoint ? (await getIdentity(directory, caller, "endpoint", endpoint))._id : ownFeed(caller).id;
}
