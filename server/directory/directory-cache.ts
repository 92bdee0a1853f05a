import { LRUCache } from "lru-cache";
import { type Batcher, batch } from "../base/batch.ts";
import { type Clock, second } from "../base/clock.ts";
import { Refusal } from "../base/refusal.ts";
import type { Change, StreamOpened, Subject } from "../store/change-documents.ts";
import { lastChangeNumber, readChangesAfter } from "../store/change-log.ts";
import type { Database } from "../store/database.ts";
import { findRows } from "../store/directory-queries.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { Account, type Caller, toTopic } from "./account.ts";

/** Told of each change after the cache has it, and before any `catchUp` that covers it resolves. */
export interface DirectoryListener {
  topicChanged(account: Account, topicId: string): void;
  identityChanged(id: string, identity: IdentityRecord | undefined): void;
  streamOpened(opened: StreamOpened): void;
  /** The server was away for longer than the log reaches back. */
  changesMissed(): void;
}

/** What a caller needs loaded, beyond the latest changes. */
interface Need {
  readonly keyHash?: string;
  readonly accountId?: string;
}

/** A server that has not read the log for this long reads it before it trusts a key. */
const trustedForMs = 3 * second;

/**
 * This server's copy of the directory, kept current from the change log. Loads and changes share
 * one queue, so a record read before a change can never be cached after it.
 */
export class DirectoryCache {
  listener: DirectoryListener | undefined;
  readonly #database: Database;
  readonly #clock: Clock;
  readonly #accounts = new Map<string, Account>();
  readonly #keyHashes = new Map<string, string>();
  readonly #callers = new LRUCache<string, Caller>({
    max: 200_000,
    dispose: ({ identity }) => this.#keyHashes.delete(identity._id),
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

  async authenticate(keyHash: string): Promise<Caller> {
    const known = this.isCurrent ? this.#callers.get(keyHash) : undefined;
    if (known && !known.identity.disabled) return known;
    await this.#reads.add({ keyHash });
    const caller = this.#callers.get(keyHash);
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

  /** Looks again after catching up, so that what was just created through another server is found. */
  async find<Found>(look: () => Found | undefined): Promise<Found | undefined> {
    return look() ?? (await this.catchUp().then(look));
  }

  async #read(needs: Need[]): Promise<[]> {
    const startedAt = this.#clock.now();
    await this.#applyLog();
    const unknownKeys = needs.flatMap(({ keyHash }) => (keyHash && !this.#callers.has(keyHash) ? keyHash : []));
    const identities =
      unknownKeys.length > 0 ? await findRows(this.#database.identities, { keyHash: unknownKeys }) : [];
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
      this.#callers.clear();
      await this.#loadAccounts([...this.#accounts.keys()]);
      this.listener?.changesMissed();
    }
    this.#changeNumber = last._id;
  }

  async #apply(changes: readonly Change[]): Promise<void> {
    const { accounts, topics, identities } = this.#database;
    const subjects = changes.filter(
      (change): change is Subject => change.kind !== "stream" && this.#accounts.has(change.account),
    );
    const reread = async <Row extends { _id: string }>(
      kind: Subject["kind"],
      find: (ids: string[]) => Promise<Row[]>,
    ) => {
      const ids = subjects.filter((subject) => subject.kind === kind).map(({ id }) => id);
      return new Map((ids.length > 0 ? await find(ids) : []).map((row) => [row._id, row]));
    };
    const [accountRows, topicRows, identityRows] = await Promise.all([
      reread("account", (_id) => findRows(accounts, { _id })),
      reread("topic", (_id) => findRows(topics, { _id })),
      reread("identity", (_id) => findRows(identities, { _id })),
    ]);

    for (const change of changes) {
      if (change.kind === "stream") {
        this.listener?.streamOpened(change);
        continue;
      }
      const account = this.#accounts.get(change.account);
      if (!account) continue;
      if (change.kind === "account") {
        account.record = accountRows.get(change.id) ?? account.record;
      } else if (change.kind === "topic") {
        const row = topicRows.get(change.id);
        if (row) account.setTopic(toTopic(row));
        else account.removeTopic(change.id);
        this.listener?.topicChanged(account, change.id);
      } else {
        this.#callers.delete(this.#keyHashes.get(change.id) ?? "");
        this.listener?.identityChanged(change.id, identityRows.get(change.id));
      }
    }
  }

  async #loadAccounts(ids: readonly string[]): Promise<void> {
    for (const id of new Set(ids)) {
      const [[record], topics] = await Promise.all([
        findRows(this.#database.accounts, { _id: id }),
        findRows(this.#database.topics, { account: id }),
      ]);
      if (!record) continue;
      // Refilled in place, because calls under way hold this object.
      const account = this.#accounts.get(id) ?? new Account(record);
      account.record = record;
      for (const topic of account.topics()) account.removeTopic(topic.id);
      for (const topic of topics) account.setTopic(toTopic(topic));
      this.#accounts.set(id, account);
    }
  }

  #remember(identity: IdentityRecord): void {
    const account = this.#accounts.get(identity.account);
    if (!account || !identity.keyHash) return;
    this.#callers.delete(this.#keyHashes.get(identity._id) ?? "");
    this.#callers.set(identity.keyHash, { identity, account });
    this.#keyHashes.set(identity._id, identity.keyHash);
  }
}
