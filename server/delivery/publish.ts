import { minute } from "../base/clock.ts";
import { randomId } from "../base/random-id.ts";
import { asError, Refusal } from "../base/refusal.ts";
import { fingerprintOf, hashOf, keyReused } from "../mailbox/fingerprint.ts";
import { newStamp } from "../mailbox/ids.ts";
import { limits } from "../mailbox/limits.ts";
import type { PublicationDocument } from "../store/publication-document.ts";
import { findByKeys, insertPublications, type KnownPublication } from "../store/publication-queries.ts";
import { anyGroup } from "./call-order.ts";
import type { CandidateFinder } from "./candidates.ts";
import type { PublicationItem } from "./check-post.ts";
import type { Posted } from "./draft.ts";
import { type FanOut, finishPublication, storeCopies } from "./fan-out.ts";
import { keyHashOf, type PostCall } from "./post-call.ts";
import { keyInFlux } from "./posting.ts";
import { chooseRecipients, type Recipients } from "./recipients.ts";

interface Keyed extends PublicationItem {
  readonly keyHash: string;
}

interface Planned extends FanOut {
  readonly item: Keyed;
}

/** Smaller content is cheaper to copy than to look up. */
const minSharedBytes = 1024;
const maxWavePublications = 250;
/** A wave holds its recipients in memory. */
const maxWaveCopies = 20_000;
const maxStalledWaves = 3;

/** Stores publications in order, a wave at a time: first the publications, then a copy for each recipient. */
export async function publish(
  call: PostCall,
  items: readonly PublicationItem[],
  findCandidates: CandidateFinder,
): Promise<void> {
  let rest = items.map((item) => ({
    ...item,
    keyHash: hashOf(keyHashOf(call, item) ?? randomId(), JSON.stringify(item.audience)),
  }));
  try {
    for (let stalled = 0; rest.length > 0; ) {
      const done = await publishWave(call, rest.slice(0, maxWavePublications), findCandidates);
      stalled = done > 0 ? 0 : stalled + 1;
      if (stalled === maxStalledWaves) throw keyInFlux();
      rest = rest.slice(done);
    }
  } catch (thrown) {
    const error = asError(thrown);
    for (const { position } of rest) call.results[position] = error;
    call.order.note(anyGroup, rest[0]?.position ?? 0, error);
  }
}

/** Returns how many of the first items have their results. */
async function publishWave(call: PostCall, items: readonly Keyed[], findCandidates: CandidateFinder): Promise<number> {
  const { engine, caller, results } = call;
  const keyHashes = items.map(({ keyHash }) => keyHash);
  const known = await findByKeys(engine.database, caller.account.id, keyHashes);
  const wave: Planned[] = [];
  let copies = 0;
  let done = 0;
  for (const item of items) {
    const first = known.get(item.keyHash);
    // An unfinished one must not get its copies before the wave in front of it.
    if (copies >= maxWaveCopies || (first && !first.isComplete && wave.length > 0)) break;
    done += 1;
    if (first) {
      results[item.position] = await answerRepeat(call, item, first);
      continue;
    }
    try {
      const recipients = await chooseRecipients(call, item, findCandidates);
      wave.push(plan(call, item, recipients));
      copies += recipients.feeds.length;
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      results[item.position] = error;
    }
  }

  const publications = wave.map(({ publication }) => publication);
  const collided = wave.splice(await insertPublications(engine.database, publications));
  for (const { feeds } of collided) for (const feed of feeds) engine.depth.refund(feed, 1);
  await storeCopies(engine, wave);
  for (const { item, publication, feeds } of wave) {
    const { _id: id, unreached } = publication;
    results[item.position] = { id, duplicate: false, recipients: feeds.length, unreached };
  }
  return collided[0] ? items.indexOf(collided[0].item) : done;
}

/** A repeat gets its first id even if the message would be refused today. */
async function answerRepeat(
  { engine }: PostCall,
  { draft }: Keyed,
  first: KnownPublication,
): Promise<Posted | Refusal> {
  // Even for other content, or the caller's next posts would overtake the first one's copies.
  if (!first.isComplete) await finishPublication(engine, first._id);
  if (first.fingerprint !== fingerprintOf([draft])) return keyReused();
  return { id: first._id, duplicate: true, recipients: first.recipients, unreached: first.unreached };
}

function plan({ engine, caller }: PostCall, item: Keyed, { feeds, unreached, historyMs }: Recipients): Planned {
  const { envelope, content, size, labelBytes, delayMs, lifetimeMs } = item.draft;
  const now = engine.clock.now();
  const publication: PublicationDocument = {
    _id: newStamp(now),
    account: caller.account.id,
    keyHash: item.keyHash,
    fingerprint: fingerprintOf([item.draft]),
    ...{ envelope, content, size, labelBytes, delayMs, lifetimeMs, historyMs },
    isShared: size >= minSharedBytes && feeds.length > 1,
    recipientIds: feeds.map(({ id }) => id).sort(),
    unreached: unreached.slice(0, limits.batchItems),
    isComplete: false,
    dueAt: now + minute,
  };
  return { item, publication, content, feeds };
}
