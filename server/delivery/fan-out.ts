import pMap from "p-map";
import { hour, minute } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { timeOfStamp } from "../mailbox/ids.ts";
import type { Content } from "../mailbox/message.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import { findRows } from "../store/directory-queries.ts";
import type { PublicationDocument } from "../store/publication-document.ts";
import {
  type DuePublication,
  findDuePublications,
  hasLiveCopy,
  patchPublication,
} from "../store/publication-queries.ts";
import type { Engine } from "./parts.ts";

const publicationsPerPass = 100;

/** Safe to repeat, on several servers at once: a copy's id is its feed's and its publication's. */
export async function storeCopies(
  { database, inserter }: Engine,
  publication: PublicationDocument,
  content: Content,
  feeds: readonly Feed[],
): Promise<void> {
  const { _id, envelope, size, delayMs, lifetimeMs, isShared } = publication;
  const copyOf = { publicationId: _id, isShared };
  const drafts: Draft[] = [
    { envelope, content, size, delayMs, lifetimeMs, isRequest: false, assignment: null, copyOf },
  ];
  await inserter.insertCopies(feeds.map((mailbox) => ({ mailbox, drafts, key: undefined }))).catch((error: unknown) => {
    // The publication is stored and will be finished, so no refusal may say that nothing was.
    throw error instanceof Refusal
      ? new Refusal("UNAVAILABLE", "not every copy is stored yet; repeat the post with its key")
      : error;
  });
  await patchPublication(database, _id, { isComplete: true, ...(!isShared && { content: undefined }) });
}

/** Stores the copies that a publication's server did not get to. */
export async function finishPublication(engine: Engine, _id: string): Promise<void> {
  const [publication] = await findRows(engine.database.publications, { _id });
  if (!publication?.content || publication.isComplete) return;
  const account = await engine.directory.cache.account(publication.account);
  const feeds = account ? await findFeeds(engine.directory, { account }, { _id: publication.recipientIds }) : [];
  await storeCopies(engine, publication, publication.content, feeds);
}

/** Finishes publications that were cut off, and retires those that no copy needs any more. */
export async function tendPublications(engine: Engine, stopped: AbortSignal): Promise<void> {
  const now = engine.clock.now();
  while (!stopped.aborted) {
    const due = await findDuePublications(engine.database, now, publicationsPerPass);
    await pMap(due, (publication) => tend(engine, publication, now), { concurrency: 4 });
    if (due.length < publicationsPerPass) return;
  }
}

async function tend(engine: Engine, publication: DuePublication, now: number): Promise<void> {
  const { _id, isComplete, historyMs } = publication;
  if (!isComplete) await finishPublication(engine, _id);
  // The longer its copies have waited, the less often it is worth asking.
  const dueAt = now + Math.min(Math.max((now - timeOfStamp(_id)) / 4, minute), hour);
  const retired = { content: undefined, dueAt: undefined, removeAt: new Date(now + historyMs) };
  await patchPublication(engine.database, _id, (await hasLiveCopy(engine.database, publication)) ? { dueAt } : retired);
}
