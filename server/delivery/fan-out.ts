import pMap from "p-map";
import { hour, minute } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { groupOf } from "../mailbox/group.ts";
import { timeOfStamp } from "../mailbox/ids.ts";
import type { Content } from "../mailbox/message.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import { findRows } from "../store/directory-queries.ts";
import type { PublicationDocument } from "../store/publication-document.ts";
import {
  type DuePublication,
  findDuePublications,
  hasLiveCopy,
  markComplete,
  patchPublication,
} from "../store/publication-queries.ts";
import { CallOrder } from "./call-order.ts";
import type { Engine } from "./parts.ts";

const publicationsPerPass = 100;

export interface FanOut {
  readonly publication: PublicationDocument;
  readonly content: Content;
  readonly feeds: readonly Feed[];
}

/** In order. Safe to repeat, on several servers at once: a copy's id is its feed's and its publication's. */
export async function storeCopies({ database, inserter }: Engine, fanOuts: readonly FanOut[]): Promise<void> {
  if (fanOuts.length === 0) return;
  const order = new CallOrder();
  const copies = fanOuts.flatMap(({ publication, content, feeds }, position) => {
    const { _id: publicationId, envelope, size, labelBytes, delayMs, lifetimeMs, isShared } = publication;
    const draft: Draft = {
      ...{ envelope, content, size, labelBytes, delayMs, lifetimeMs },
      isRequest: false,
      assignment: null,
      copyOf: { publicationId, isShared },
    };
    const drafts = [draft];
    return feeds.map((mailbox) => ({
      mailbox,
      drafts,
      key: undefined,
      group: groupOf(mailbox, draft),
      order,
      position,
    }));
  });
  await inserter.insertCopies(copies).catch((error: unknown) => {
    // The publication is stored and will be finished, so no refusal may say that nothing was.
    throw error instanceof Refusal
      ? new Refusal("UNAVAILABLE", "not every copy is stored yet; repeat the post with its key")
      : error;
  });
  await markComplete(
    database,
    fanOuts.map(({ publication }) => publication._id),
  );
}

/** Stores the copies that a publication's server did not get to. */
export async function finishPublication(engine: Engine, _id: string): Promise<void> {
  const [publication] = await findRows(engine.database.publications, { _id });
  if (!publication?.content || publication.isComplete) return;
  const account = await engine.directory.cache.account(publication.account);
  const feeds = account ? await findFeeds(engine.directory, { account }, { _id: publication.recipientIds }) : [];
  await storeCopies(engine, [{ publication, content: publication.content, feeds }]);
}

/** Finishes publications that were cut off, and retires those that no copy needs any more. */
export async function tendPublications(engine: Engine, stopped: AbortSignal): Promise<void> {
  const now = engine.clock.now();
  while (!stopped.aborted) {
    const due = await findDuePublications(engine.database, now, publicationsPerPass);
    // One after another, for feeds that keep order.
    for (const { _id, isComplete } of due) if (!isComplete) await finishPublication(engine, _id);
    await pMap(due, (publication) => tend(engine, publication, now), { concurrency: 4 });
    if (due.length < publicationsPerPass) return;
  }
}

async function tend(engine: Engine, publication: DuePublication, now: number): Promise<void> {
  const { _id, historyMs } = publication;
  // The longer its copies have waited, the less often it is worth asking.
  const dueAt = now + Math.min(Math.max((now - timeOfStamp(_id)) / 4, minute), hour);
  const retired = { content: undefined, dueAt: undefined, removeAt: new Date(now + historyMs) };
  await patchPublication(engine.database, _id, (await hasLiveCopy(engine.database, publication)) ? { dueAt } : retired);
}
