import pMap from "p-map";
import { groupBy } from "../base/group-by.ts";
import { asError, type Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { notFound } from "../directory/records.ts";
import { routesFrom } from "../directory/routing.ts";
import { fingerprintOf, hashOf } from "../mailbox/fingerprint.ts";
import { messageId, newStamp } from "../mailbox/ids.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { packIntoSegments } from "../mailbox/new-segment.ts";
import { mailboxFull, missingHeader, noRoute } from "./address.ts";
import { candidateFinder } from "./candidates.ts";
import { checkPost, type MailboxItem, type PublicationItem } from "./check-post.ts";
import type { NewMessage, Posted } from "./draft.ts";
import type { Engine } from "./parts.ts";
import { type NewPublication, publish } from "./publish.ts";

/** Neighbouring messages for one mailbox, which are stored under one key. */
type Chunk = readonly [MailboxItem, ...MailboxItem[]];

interface Call {
  readonly engine: Engine;
  readonly caller: Caller;
  readonly batchKey: string;
  readonly results: (Posted | Error)[];
}

/** Each may hold a hundred thousand recipients in memory. */
const parallelPublications = 8;

/** Gives one result per message. One that arrives as an error keeps its position and is its own result. */
export async function post(
  engine: Engine,
  caller: Caller,
  messages: readonly (NewMessage | Error)[],
  batchKey: string,
): Promise<(Posted | Error)[]> {
  checkLabel("key", batchKey);
  const call: Call = { engine, caller, batchKey, results: new Array(messages.length) };
  const forTopics: MailboxItem[] = [];
  const forFeeds: (MailboxItem | PublicationItem)[] = [];
  for (const [position, item] of (await checkPost(engine.directory, caller, messages)).entries()) {
    if (item instanceof Error) call.results[position] = item;
    else if ("mailbox" in item && item.mailbox.kind === "topic") forTopics.push(item);
    else forFeeds.push(item);
  }
  await Promise.all([storeAll(call, forTopics), forFeeds.length > 0 && postToFeeds(call, forFeeds)]);
  return call.results;
}

/** Direct messages and publications take turns, so that a feed gets them in the order of the call. */
async function postToFeeds(call: Call, items: readonly (MailboxItem | PublicationItem)[]): Promise<void> {
  const { engine, caller, results } = call;
  const findCandidates = candidateFinder(engine.directory, caller);
  for (let at = 0; at < items.length; ) {
    const direct: MailboxItem[] = [];
    for (let item = items[at]; item && "mailbox" in item; item = items[++at]) direct.push(item);
    await storeAll(call, direct);

    const publications: NewPublication[] = [];
    for (let item = items[at]; item && "audience" in item; item = items[++at]) {
      publications.push({ ...item, id: newStamp(engine.clock.now()), keyHash: keyHashOf(call, item), findCandidates });
    }
    const publishOne = async (item: NewPublication): Promise<void> => {
      results[item.position] = await publish(engine, caller, item).catch(asError);
    };
    await pMap(publications, publishOne, { concurrency: parallelPublications });
  }
}

async function storeAll(call: Call, items: readonly MailboxItem[]): Promise<void> {
  const storeIn = async (group: Chunk): Promise<void> => {
    await call.engine.depth.prepare([group[0].mailbox], group.length);
    await Promise.all(packIntoSegments(group, (item) => [item.draft], sharesKey).map((chunk) => store(call, chunk)));
  };
  await Promise.all([...groupBy(items, ({ mailbox }) => mailbox.id).values()].map(storeIn));
}

/**
 * A repeated call must be cut into the same chunks, whatever has changed in between. So only
 * neighbours share a key, and only those to which any settings and routes give the same answer.
 */
function sharesKey(item: MailboxItem, first: MailboxItem): boolean {
  const [a, b] = [item.draft, first.draft];
  return (
    !(item.key || first.key || a.assignment || b.assignment) &&
    item.ownersBefore === first.ownersBefore &&
    (item.mailbox.kind === "topic" || a.envelope.type === b.envelope.type) &&
    a.content.headers.length === b.content.headers.length &&
    a.content.headers.every(([name]) => b.content.headers.some(([other]) => other === name))
  );
}

async function store(call: Call, chunk: Chunk): Promise<void> {
  const { engine, caller, results } = call;
  const [{ mailbox }] = chunk;
  let stored = 0;
  try {
    const drafts = chunk.map(({ draft }) => draft);
    const refusal = refusalOf(caller, chunk[0]);
    const admitted = refusal ? 0 : engine.depth.admit(mailbox, chunk.length);
    const hash = keyHashOf(call, chunk[0]);
    const key = hash ? { hash, fingerprint: fingerprintOf(drafts) } : undefined;
    const posting = { mailbox, drafts: drafts.slice(0, admitted), key };
    // A repeat gets its first id even if the message would be refused today.
    const placement =
      admitted > 0
        ? await engine.inserter.insert(posting)
        : (await engine.inserter.findEarlier([posting])).get(posting);
    if (!placement) throw refusal ?? mailboxFull(mailbox);
    if (placement instanceof Error) throw placement;
    if (mailbox.kind === "topic" && !caller.account.topicById(mailbox.id)) throw notFound("topic", mailbox.name);

    const { segmentId, from, count, duplicate } = placement;
    if (duplicate) engine.depth.refund(mailbox, admitted);
    const recipients = mailbox.kind === "feed" ? 1 : undefined;
    for (const { position } of chunk.slice(0, count)) {
      results[position] = { id: messageId(segmentId, from + stored++), duplicate, recipients };
    }
  } catch (error) {
    for (const { position } of chunk) results[position] = asError(error);
    return;
  }
  // The depth limit cut the chunk short, now or the first time. The rest goes under a key of its own.
  const [next, ...others] = chunk.slice(stored);
  if (next) await store(call, [next, ...others]);
}

function refusalOf(caller: Caller, { mailbox, draft }: MailboxItem): Refusal | undefined {
  const { sender, type } = draft.envelope;
  const isRouted = mailbox.kind === "topic" || routesFrom(caller, type)(mailbox.endpoint);
  return isRouted ? missingHeader(mailbox, draft) : noRoute(sender, mailbox.name, type);
}

function keyHashOf({ caller, batchKey }: Call, { key, position }: MailboxItem | PublicationItem): string | undefined {
  if (key) return hashOf(caller.identity._id, key);
  return batchKey ? hashOf(caller.identity._id, batchKey, position) : undefined;
}
