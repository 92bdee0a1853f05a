import { type Batcher, batch } from "../base/batch.ts";
import { type Clock, minute } from "../base/clock.ts";
import type { Change, Subject } from "../store/change-documents.ts";
import { appendChanges, findDueFollowUps, insertFollowUp } from "../store/change-log.ts";
import type { Database } from "../store/database.ts";
import { deleteRow, insertEachNamed } from "../store/directory-queries.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { DirectoryCache } from "./directory-cache.ts";

/** Longer than any write that was under way when a change was made. */
const followUpAfterMs = minute;

/** Makes changes to the directory, and sees that every server learns of them. */
export class Directory {
  readonly database: Database;
  readonly clock: Clock;
  readonly cache: DirectoryCache;
  /** Does to messages what a change implies, such as removing a deleted topic's. Safe to repeat. */
  reconcile: ((subject: Subject) => Promise<void>) | undefined;
  /** Each result says whether the name was free. No cache can know a new identity, so it needs no announcement. */
  readonly newIdentities: Batcher<IdentityRecord, boolean>;
  readonly #announcements: Batcher<Change, void>;

  constructor(database: Database, clock: Clock) {
    this.database = database;
    this.clock = clock;
    this.cache = new DirectoryCache(database, clock);
    this.newIdentities = batch({ maxItems: 100, run: (rows) => insertEachNamed(database.identities, rows) });
    this.#announcements = batch({ maxItems: 1000, run: (changes) => appendChanges(database, changes).then(() => []) });
  }

  /** Its follow-up finishes the change if this server dies, and cleans up after writes that raced it. */
  async change<Result>(subject: Subject, write: () => Promise<Result>): Promise<Result> {
    await insertFollowUp(this.database, subject, this.clock.now() + followUpAfterMs);
    const result = await write();
    await this.finish(subject);
    return result;
  }

  async announce(change: Change): Promise<void> {
    await this.#announcements.add(change);
    await this.cache.catchUp();
  }

  async runFollowUps(): Promise<void> {
    const due = await findDueFollowUps(this.database, this.clock.now());
    await Promise.all(
      due.map(async ({ _id, subject }) => {
        await this.finish(subject);
        await deleteRow(this.database.followUps, _id);
      }),
    );
  }

  async finish(subject: Subject): Promise<void> {
    await this.announce(subject);
    await this.reconcile?.(subject);
  }
}
