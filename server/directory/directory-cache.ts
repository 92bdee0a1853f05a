import { LRUCache } from "lru-cache";
import { type Batcher, batch } from "../base/batch.ts";
import { type Clock, second } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import type { Probed } from "../store/bulk-write.ts";
import type { Change, StreamOpened, Subject } from "../store/change-documents.ts";
import { lastChangeNumber, readChangesAfter } from "../store/change-log.ts";
import type { Database } from "../store/database.ts";
import { findRows } from "../store/directory-queries.ts";
import { readAccount, readSubjects } from "../store/directory-reads.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { Account, type Caller } from "./account.ts";

/** Told of each change after the cache has it, and before any `catchUp` that covers it resolves. */
export interface DirectoryObserver {
  topicChanged(account: Account, topicId: string): void;
  accountChanged(account: Account): void;
  identityChanged(id: string, identity: IdentityRecord | undefined): void;
  streamOpened(opened: StreamOpened): void;
  /** The server was away for longer than the log reaches back. */
  changesMissed(): void;
}

/** What a caller needs loaded, beyond the latest changes. */
interface Need {
  readonly keyHash?: string;
  readonly accountId?: string;
  readonly identityId?: string;
}

/** A server that has not read the log for this long reads it before it trusts a key. */
const trustedForMs = 3 * second;

/**
 * This server's copy of the directory, kept current from the change log. Loads and changes share
 * one queue, so a record read before a change can never be cached after it.
 */
export class DirectoryCache {
  observer: DirectoryObserver | undefined;
  /** For the listeners of every account, whether or not it is cached. */
  onListenerChanged: (() => void) | undefined;
  readonly #database: Database;
  readonly #clock: Clock;
  readonly #accounts = new Map<string, Account>();
  readonly #idsByKeyHash = new Map<string, string>();
  readonly #identities = new LRUCache<string, IdentityRecord>({
    max: 200_000,
    dispose: ({ keyHash = "" }) => this.#idsByKeyHash.delete(keyHash),
  });
  readonly #reads: Batcher<Need, void> = batch({ maxItems: 1000, run: (needs) => this.#read(needs) });
  #changeNumber: number | undefined;
  #readAt = -Infinity;

  constructor(database: Database, clock: Clock) {
    this.#database = database;
    this.#clock = clock;
  }

  get isCurrent(): boolean {
    return this.#clock.now() - this.#readAt <= trustedForMs;
  }

  /** Resolves once the cache has every change that was confirmed before this call. */
  catchUp(): Promise<void> {
    return this.#reads.add({});
  }

  /** As `catchUp`, for a write that itself looks whether the log has a next entry. */
  async catchUpBy<Result extends Probed>(write: (nextChange: number) => Promise<Result>): Promise<Result> {
    // After a long silence that entry may be gone again, since the log is cut short.
    const wasCurrent = this.isCurrent;
    const result = await write((this.#changeNumber ?? 0) + 1);
    if (result.hasNextChange || !wasCurrent) await this.catchUp();
    return result;
  }

  async authenticate(keyHash: string): Promise<Caller> {
    const known = this.isCurrent ? this.#callerWith(keyHash) : undefined;
    if (known && !known.identity.disabled) return known;
    await this.#reads.add({ keyHash });
    const caller = this.#callerWith(keyHash);
    if (!caller) throw new Refusal("UNAUTHENTICATED", "the key is unknown, or was replaced or revoked");
    if (caller.identity.disabled) throw new Refusal("UNAUTHENTICATED", "the key is disabled");
    return caller;
  }

  /** The caller as it is now, for calls that outlast the check of their key. */
  reauthenticate({ identity }: Caller): Promise<Caller> {
    return this.authenticate(identity.keyHash ?? "");
  }

  async account(accountId: string): Promise<Account | undefined> {
    if (!this.#accounts.has(accountId)) await this.#reads.add({ accountId });
    return this.#accounts.get(accountId);
  }

  async identity(identityId: string): Promise<IdentityRecord | undefined> {
    if (!this.#identities.has(identityId)) await this.#reads.add({ identityId });
    return this.#identities.get(identityId);
  }

  /** Looks again after catching up, so that what was just created through another server is found. */
  async find<Found>(look: () => Found | undefined): Promise<Found | undefined> {
    return look() ?? (await this.catchUp().then(look));
  }

  async #read(needs: Need[]): Promise<[]> {
    const startedAt = this.#clock.now();
    await this.#applyLog();
    const keyHash = needs.flatMap(({ keyHash }) => (keyHash && !this.#idsByKeyHash.has(keyHash) ? keyHash : []));
    const _id = needs.flatMap(({ identityId }) => identityId ?? []);
    const identities = [
      ...(keyHash.length > 0 ? await findRows(this.#database.identities, { keyHash }) : []),
      ...(_id.length > 0 ? await findRows(this.#database.identities, { _id }) : []),
    ];
    const accountIds = [
      ...needs.flatMap(({ accountId }) => accountId ?? []),
      ...identities.map(({ account }) => account),
    ];
    await this.#loadAccounts(accountIds.filter((id) => !this.#accounts.has(id)));
    for (const identity of identities) this.#remember(identity);
    this.#readAt = startedAt;
    return [];
  }

  async #applyLog(): Promise<void> {
    this.#changeNumber ??= await lastChangeNumber(this.#database);
    const entries = await readChangesAfter(this.#database, this.#changeNumber);
    const last = entries.at(-1);
    if (!last) return;
    if (last._id - this.#changeNumber === entries.length) {
      await this.#apply(entries.flatMap(({ changes }) => changes));
    } else {
      this.#identities.clear();
      await this.#loadAccounts([...this.#accounts.keys()]);
      this.observer?.changesMissed();
    }
    this.#changeNumber = last._id;
  }

  async #apply(changes: readonly Change[]): Promise<void> {
    const subjects = changes.filter(
      (change): change is Subject => change.kind !== "stream" && this.#accounts.has(change.account),
    );
    const rows = await readSubjects(this.#database, subjects);
    for (const change of changes) {
      if (change.kind === "stream") {
        this.observer?.streamOpened(change);
        continue;
      }
      const { kind, id } = change;
      if (kind === "listener") this.onListenerChanged?.();
      const account = this.#accounts.get(change.account);
      if (!account) continue;
      if (kind === "identity") {
        this.#identities.delete(id);
        this.observer?.identityChanged(id, rows.identity.get(id));
      } else if (kind === "account") {
        account.record = rows.account.get(id) ?? account.record;
        this.observer?.accountChanged(account);
      } else if (kind === "route") {
        account.setRoute(id, rows.route.get(id));
      } else if (kind === "listener") {
        account.setListener(id, rows.listener.get(id));
      } else {
        if (kind === "site") account.setSite(id, rows.site.get(id));
        else account.setTopic(id, rows.topic.get(id));
        this.observer?.topicChanged(account, id);
      }
    }
  }

  async #loadAccounts(ids: readonly string[]): Promise<void> {
    for (const id of new Set(ids)) {
      const rows = await readAccount(this.#database, id);
      if (!rows) continue;
      // Refilled in place, because calls under way hold this object.
      const account = this.#accounts.get(id) ?? new Account(rows.account);
      account.fill(rows);
      this.#accounts.set(id, account);
    }
  }

  #remember(identity: IdentityRecord): void {
    this.#identities.set(identity._id, identity);
    if (identity.keyHash) this.#idsByKeyHash.set(identity.keyHash, identity._id);
  }

  #callerWith(keyHash: string): Caller | undefined {
    const identity = this.#identities.get(this.#idsByKeyHash.get(keyHash) ?? "");
    const account = identity && this.#accounts.get(identity.account);
    return identity && account && { identity, account };
  }
}
