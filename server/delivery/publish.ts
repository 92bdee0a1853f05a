import { minute } from "../base/clock.ts";
import { randomId } from "../base/random-id.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { routesFrom } from "../directory/routing.ts";
import { fingerprintOf, hashOf, keyReused } from "../mailbox/fingerprint.ts";
import { checkLimit, limits } from "../mailbox/limits.ts";
import { topicDefaults } from "../mailbox/settings.ts";
import type { PublicationDocument, Unreached } from "../store/publication-document.ts";
import { findPublication, insertPublication } from "../store/publication-queries.ts";
import { mailboxFull, missingHeader, noRoute } from "./address.ts";
import type { CandidateFinder } from "./candidates.ts";
import type { PublicationItem } from "./check-post.ts";
import type { Posted } from "./draft.ts";
import { finishPublication, storeCopies } from "./fan-out.ts";
import type { Engine } from "./parts.ts";

export interface NewPublication extends PublicationItem {
  readonly id: string;
  readonly keyHash: string | undefined;
  readonly findCandidates: CandidateFinder;
}

interface Recipients {
  readonly feeds: Feed[];
  readonly unreached: Unreached[];
}

/** Smaller content is cheaper to copy than to look up. */
const minSharedBytes = 1024;

/** Stores the publication, then a copy for each recipient. It answers once all the copies exist. */
export async function publish(engine: Engine, caller: Caller, item: NewPublication): Promise<Posted> {
  const { database, clock, depth } = engine;
  const { draft, audience } = item;
  const keyHash = hashOf(item.keyHash ?? randomId(), JSON.stringify(audience));
  const fingerprint = fingerprintOf([draft]);

  // A repeat gets its first id even if the message would be refused today.
  const recipients = await chooseRecipients(engine, caller, item).catch((error: unknown) =>
    error instanceof Refusal ? error : Promise.reject(error),
  );
  if (!(recipients instanceof Refusal)) {
    const { feeds, unreached } = recipients;
    const { envelope, content, size, delayMs, lifetimeMs } = draft;
    const publication: PublicationDocument = {
      ...{
        _id: item.id,
        account: caller.account.id,
        keyHash,
        fingerprint,
        envelope,
        content,
        size,
        delayMs,
        lifetimeMs,
      },
      isShared: size >= minSharedBytes && feeds.length > 1,
      historyMs:
        feeds.reduce((longest, feed) => Math.max(longest, feed.settings.historyMs), 0) || topicDefaults.historyMs,
      recipientIds: feeds.map(({ id }) => id).sort(),
      unreached: unreached.slice(0, limits.batchItems),
      isComplete: false,
      dueAt: clock.now() + minute,
    };
    if (await insertPublication(database, publication)) {
      await storeCopies(engine, publication, content, feeds);
      return toPosted(publication, false);
    }
    for (const feed of feeds) depth.refund(feed, 1);
  }

  const first = await findPublication(database, caller.account.id, { keyHash });
  if (!first) {
    throw recipients instanceof Refusal ? recipients : new Refusal("UNAVAILABLE", "the key is in flux; try again");
  }
  if (first.fingerprint !== fingerprint) throw keyReused();
  if (!first.isComplete) await finishPublication(engine, first._id);
  return toPosted(first, true);
}

function toPosted({ _id, recipientIds, unreached }: PublicationDocument, duplicate: boolean): Posted {
  return { id: _id, duplicate, recipients: recipientIds.length, unreached };
}

/**
 * Those without a route are named only if the sender named them, or it would learn of endpoints that
 * it may not reach.
 */
async function chooseRecipients(engine: Engine, caller: Caller, item: NewPublication): Promise<Recipients> {
  const { draft, audience } = item;
  const { sender, type } = draft.envelope;
  const isRouted = routesFrom(caller, type);
  const routed = (await item.findCandidates(audience, draft.envelope)).filter((feed) => isRouted(feed.endpoint));
  checkLimit("recipients", routed.length, "recipientsPerPublication");
  await engine.depth.prepare(routed, 1);

  const routedNames = new Set(routed.map(({ name }) => name));
  const refusals = new Map<string, Refusal>();
  for (const name of audience.names) if (!routedNames.has(name)) refusals.set(name, noRoute(sender, name, type));
  const feeds = routed.filter((feed) => {
    const refusal = missingHeader(feed, draft) ?? (engine.depth.admit(feed, 1) === 0 ? mailboxFull(feed) : undefined);
    if (refusal) refusals.set(feed.name, refusal);
    return !refusal;
  });
  if (audience.names.length > 0 && audience.names.every((name) => refusals.has(name))) {
    for (const feed of feeds) engine.depth.refund(feed, 1);
    throw refusals.get(audience.names[0] ?? "");
  }
  return { feeds, unreached: [...refusals].map(([endpoint, { reason }]) => ({ endpoint, reason })) };
}
