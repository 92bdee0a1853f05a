import type { Caller } from "../directory/account.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { anyGroup, CallOrder } from "./call-order.ts";
import { candidateFinder } from "./candidates.ts";
import { checkPost, type MailboxItem, type PublicationItem } from "./check-post.ts";
import type { NewMessage, Posted } from "./draft.ts";
import type { Engine } from "./parts.ts";
import type { PostCall } from "./post-call.ts";
import { postDirectly } from "./post-directly.ts";
import { publish } from "./publish.ts";

/** Gives one result per message. One that arrives as an error keeps its position and is its own result. */
export async function post(
  engine: Engine,
  caller: Caller,
  messages: readonly (NewMessage | Error)[],
  batchKey: string,
): Promise<(Posted | Error)[]> {
  checkLabel("key", batchKey);
  const call: PostCall = { engine, caller, batchKey, order: new CallOrder(), results: new Array(messages.length) };
  const forTopics: MailboxItem[] = [];
  const forFeeds: (MailboxItem | PublicationItem)[] = [];
  let bytes = 0;
  for (const [position, item] of (await checkPost(engine.directory, caller, messages)).entries()) {
    if (item instanceof Error) {
      call.results[position] = item;
      call.order.note(anyGroup, position, item);
      continue;
    }
    bytes += item.draft.size;
    if ("mailbox" in item && item.mailbox.kind === "topic") forTopics.push(item);
    else forFeeds.push(item);
  }
  await engine.fairShare.run(caller, bytes, messages.length, () =>
    Promise.all([postDirectly(call, forTopics), forFeeds.length > 0 && postToFeeds(call, forFeeds)]),
  );
  return call.results;
}

/** Direct messages and publications alternate, so that a feed gets them in the order of the call. */
async function postToFeeds(call: PostCall, items: readonly (MailboxItem | PublicationItem)[]): Promise<void> {
  const findCandidates = candidateFinder(call.engine.directory, call.caller);
  for (let at = 0; at < items.length; ) {
    const direct: MailboxItem[] = [];
    for (let item = items[at]; item && "mailbox" in item; item = items[++at]) direct.push(item);
    await postDirectly(call, direct);
    const publications: PublicationItem[] = [];
    for (let item = items[at]; item && "audience" in item; item = items[++at]) publications.push(item);
    await publish(call, publications, findCandidates);
  }
}
