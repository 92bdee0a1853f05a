import { groupBy } from "../base/group-by.ts";
import { asError, invalid, Refusal } from "../base/refusal.ts";
import { notFound } from "../directory/records.ts";
import { routesFrom } from "../directory/routing.ts";
import { coalescedAt } from "../mailbox/coalescing-rules.ts";
import { fingerprintOf } from "../mailbox/fingerprint.ts";
import { type Group, groupOf } from "../mailbox/group.ts";
import { messageId } from "../mailbox/ids.ts";
import { packIntoSegments } from "../mailbox/new-segment.ts";
import { readStates } from "../store/segment-reads.ts";
import type { MailboxItem } from "./check-post.ts";
import { keyHashOf, type PostCall } from "./post-call.ts";
import { mailboxFull, noRoute, outcomeUnknown, refusalBy } from "./post-refusals.ts";
import { findEarlier } from "./posting.ts";

/** Neighbouring messages for one mailbox, which are stored under one key. */
type Chunk = readonly [MailboxItem, ...MailboxItem[]];

/** Stores messages that each go to one topic or one feed. */
export async function postDirectly(call: PostCall, items: readonly MailboxItem[]): Promise<void> {
  await Promise.all([...groupBy(items, ({ mailbox }) => mailbox.id).values()].map((each) => storeIn(call, each)));
}

async function storeIn(call: PostCall, items: Chunk): Promise<void> {
  const [{ mailbox }] = items;
  await call.engine.depth.prepare([mailbox], items.length);
  let chunks: Chunk[] = packIntoSegments(items, (item) => [item.draft], sharesKey);
  while (chunks.length > 0) {
    const stored = await Promise.all(chunks.map((chunk) => store(call, chunk)));
    const resultOf = ([{ position }]: Chunk) => call.results[position];
    const hasRoomAgain = chunks.map(resultOf).some((result) => result && "duplicate" in result && result.duplicate);
    // The depth limit cut a chunk short, now or the first time, or refused one for the room that repeats had
    // reserved. The rest goes under a key of its own, and what was refused behind it gets another try.
    const cut = chunks.findIndex(
      (chunk, at) => stored[at] !== chunk.length && (stored[at] !== 0 || (hasRoomAgain && isFull(resultOf(chunk)))),
    );
    if (cut < 0) break;
    call.order.forgetRefusals(mailbox.id, chunks[cut]?.[0].position ?? 0);
    chunks = chunks.flatMap((chunk, at): Chunk[] => {
      const [next, ...others] = at < cut ? [] : chunk.slice(stored[at]);
      const isCertain = next && (stored[at] !== 0 || call.results[next.position] instanceof Refusal);
      return isCertain ? [[next, ...others]] : [];
    });
  }
  if (mailbox.settings.coalescing !== "none") await tellCoalesced(call, items);
}

function isFull(result: unknown): boolean {
  return result instanceof Refusal && result.reason === "MAILBOX_FULL";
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
    a.envelope.group === b.envelope.group &&
    a.envelope.record === b.envelope.record &&
    ((item.mailbox.kind === "topic" && !a.envelope.record) || a.envelope.type === b.envelope.type) &&
    a.content.headers.length === b.content.headers.length &&
    a.content.headers.every(([name]) => b.content.headers.some(([other]) => other === name))
  );
}

/** Returns how many of the chunk's first messages are stored. */
async function store(call: PostCall, chunk: Chunk): Promise<number> {
  const { engine, caller, order, results } = call;
  const [{ mailbox, draft, position }] = chunk;
  const group = groupOf(mailbox, draft);
  const refusal = refusalOf(call, chunk, group);
  const admitted = refusal ? 0 : engine.depth.admit(mailbox, chunk.length);
  try {
    const drafts = chunk.map((item) => item.draft);
    const hash = keyHashOf(call, chunk[0]);
    const key = hash ? { hash, fingerprint: fingerprintOf(drafts) } : undefined;
    const posting = { mailbox, drafts: drafts.slice(0, admitted), key, group, order, position };
    // A repeat gets its first id even if the message would be refused today.
    const placement =
      admitted > 0
        ? await engine.inserter.insert(posting)
        : (await findEarlier(engine.database, [posting])).get(posting);
    if (!placement) throw refusal ?? mailboxFull(mailbox);
    if (placement instanceof Error) throw placement;
    if (mailbox.kind === "topic" && !caller.account.topicById(mailbox.id)) throw notFound("topic", mailbox.name);
    const { segmentId, from, count, duplicate } = placement;
    if (duplicate) engine.depth.refund(mailbox, admitted);
    const recipients = mailbox.kind === "feed" ? 1 : undefined;
    const stored = chunk.slice(0, count);
    stored.forEach((item, offset) => {
      const index = from + offset;
      results[item.position] = { id: messageId(segmentId, index), at: { segmentId, index }, duplicate, recipients };
    });
    return stored.length;
  } catch (thrown) {
    const error = asError(thrown);
    if (group) order.note(group.key, position, error);
    for (const item of chunk) results[item.position] = error;
    return 0;
  }
}

function refusalOf({ engine, caller }: PostCall, chunk: Chunk, group: Group | null): Refusal | undefined {
  const [{ mailbox, draft }] = chunk;
  const { sender, type } = draft.envelope;
  if (mailbox.kind === "feed" && !routesFrom(caller, type)(mailbox.endpoint)) {
    return noRoute(sender, mailbox.name, type);
  }
  if (group && draft.assignment) return invalid("a message that waits for its turn cannot be posted with an owner");
  const firstTryAt = chunk.reduce((earliest, item) => Math.min(earliest, item.firstTryAt), Infinity);
  return (
    outcomeUnknown(firstTryAt, mailbox.settings.historyMs, engine.clock.now()) ??
    refusalBy(mailbox, caller.account, draft)
  );
}

/** Read from the database, because any server may have done the coalescing. */
async function tellCoalesced({ engine, results }: PostCall, items: readonly MailboxItem[]): Promise<void> {
  const stored = items.flatMap(({ position, draft }) => {
    const posted = results[position];
    const isStored = draft.envelope.record && posted && !(posted instanceof Error);
    return isStored && posted.at ? { position, posted, ...posted.at } : [];
  });
  if (stored.length === 0) return;
  const states = await readStates(engine.database, [...new Set(stored.map(({ segmentId }) => segmentId))], "committed");
  const segments = new Map(states.map(({ segment }) => [segment.id, segment]));
  for (const { position, posted, segmentId, index } of stored) {
    const segment = segments.get(segmentId);
    results[position] = { ...posted, coalesced: segment && coalescedAt(segment, index) };
  }
}
