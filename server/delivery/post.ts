import { groupBy } from "../base/group-by.ts";
import { asError, attempt, quote, Refusal } from "../base/refusal.ts";
import type { Caller, Topic } from "../directory/account.ts";
import { notFound } from "../directory/records.ts";
import { findTopicToPost } from "../directory/topics.ts";
import { fingerprintOf, hashOf, type PostKey } from "../mailbox/fingerprint.ts";
import { messageId } from "../mailbox/ids.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { type Draft, packIntoSegments } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { assignmentTerms, findHolder, type NewMessage, toDraft } from "./draft.ts";
import type { Engine } from "./parts.ts";

export interface Posted {
  readonly id: string;
  readonly duplicate: boolean;
}

/** A message that has passed its checks, and its position in the call. */
interface Item {
  readonly position: number;
  readonly topic: Topic;
  readonly draft: Draft;
  readonly key: string;
}

type Chunk = readonly [Item, ...Item[]];

interface Call {
  readonly engine: Engine;
  readonly caller: Caller;
  readonly batchKey: string;
  readonly results: (Posted | Error)[];
}

/** Gives one result per message. One that arrives as an error keeps its position and is its own result. */
export async function post(
  engine: Engine,
  caller: Caller,
  messages: readonly (NewMessage | Error)[],
  batchKey: string,
): Promise<(Posted | Error)[]> {
  checkLabel("key", batchKey);
  const call: Call = { engine, caller, batchKey, results: new Array(messages.length) };
  const items = await check(call, messages);
  await Promise.all(
    [...groupBy(items, (item) => item.topic.id).values()].map(async (group) => {
      await engine.depth.prepare(group[0].topic, group.length);
      await Promise.all(packIntoSegments(group, (item) => [item.draft], sharesKey).map((chunk) => store(call, chunk)));
    }),
  );
  return call.results;
}

async function check(
  { engine: { directory }, caller, results }: Call,
  messages: readonly (NewMessage | Error)[],
): Promise<Item[]> {
  const valid = messages.filter((message): message is NewMessage => !(message instanceof Error));
  const topics = await findEach(
    valid.map(({ topic }) => topic),
    (name) => findTopicToPost(directory, caller, name),
  );
  const holders = await findEach(
    valid.map(({ ownerEndpoint }) => ownerEndpoint),
    (name) => findHolder(directory, caller, name),
  );
  const items: Item[] = [];
  messages.forEach((message, position) => {
    const item = attempt((): Item => {
      if (message instanceof Error) throw message;
      const topic = topics(message.topic);
      if (message.isRequest && topic.direction !== "request" && topic.direction !== "any") {
        throw new Refusal("WRONG_DIRECTION", `${quote(topic.name)} is not a topic for requests`);
      }
      const assignment = message.owner
        ? assignmentTerms(holders(message.ownerEndpoint), topic, message.owner, Infinity)
        : null;
      const draft = toDraft(caller, message, message.isRequest || topic.direction === "request", assignment);
      return { position, topic, draft, key: message.key };
    });
    if (item instanceof Error) results[position] = item;
    else items.push(item);
  });
  return items;
}

/** Looks each name up once. The getter throws what its look-up threw. */
async function findEach<Found>(
  names: string[],
  find: (name: string) => Promise<Found>,
): Promise<(name: string) => Found> {
  const found = new Map(
    await Promise.all([...new Set(names)].map(async (name) => [name, await find(name).catch(asError)] as const)),
  );
  return (name) => {
    const result = found.get(name);
    if (result instanceof Error) throw result;
    return result as Found;
  };
}

/**
 * A repeated call must be cut into the same chunks, whatever has changed in between. So only
 * neighbours share a key, and only those to which any settings give the same answer.
 */
function sharesKey(item: Item, first: Item): boolean {
  const [headers, firstHeaders] = [item.draft.content.headers, first.draft.content.headers];
  return (
    [item, first].every(({ key, draft }) => !key && !draft.assignment) &&
    headers.length === firstHeaders.length &&
    headers.every(([name]) => firstHeaders.some(([other]) => other === name))
  );
}

async function store(call: Call, chunk: Chunk): Promise<void> {
  const { engine, caller, results } = call;
  const [{ topic }] = chunk;
  let stored = 0;
  try {
    const drafts = chunk.map(({ draft }) => draft);
    const missing = missingHeader(topic, chunk[0].draft);
    const admitted = missing ? 0 : engine.depth.admit(topic, chunk.length);
    const posting = { mailbox: topic, drafts: drafts.slice(0, admitted), key: keyOf(call, chunk[0], drafts) };
    // A repeat gets its first id even if the message would be refused today.
    const placement =
      admitted > 0
        ? await engine.inserter.insert(posting)
        : (await engine.inserter.findEarlier([posting])).get(posting);
    if (!placement) throw missing ?? mailboxFull(topic);
    if (placement instanceof Error) throw placement;
    if (!caller.account.topicById(topic.id)) throw notFound("topic", topic.name);

    const { segmentId, from, count, duplicate } = placement;
    if (duplicate) engine.depth.refund(topic, admitted);
    for (const { position } of chunk.slice(0, count))
      results[position] = { id: messageId(segmentId, from + stored++), duplicate };
  } catch (error) {
    for (const { position } of chunk) results[position] = asError(error);
    return;
  }
  // The depth limit cut the chunk short, now or the first time. The rest goes under a key of its own.
  const [next, ...others] = chunk.slice(stored);
  if (next) await store(call, [next, ...others]);
}

function keyOf({ caller, batchKey }: Call, first: Item, drafts: readonly Draft[]): PostKey | undefined {
  if (!first.key && !batchKey) return undefined;
  const parts = first.key ? [first.key] : [batchKey, first.position];
  return { hash: hashOf(caller.identity._id, ...parts), fingerprint: fingerprintOf(drafts) };
}

function missingHeader({ name, settings }: Mailbox, { content }: Draft): Refusal | undefined {
  const header = settings.requiredHeaders.find((required) => !content.headers.some(([given]) => given === required));
  return header ? new Refusal("MISSING_HEADER", `${quote(name)} requires the header ${quote(header)}`) : undefined;
}

function mailboxFull({ name, settings }: Mailbox): Refusal {
  return new Refusal("MAILBOX_FULL", `${quote(name)} is at its limit of ${settings.maxDepth} messages (maxDepth)`);
}
