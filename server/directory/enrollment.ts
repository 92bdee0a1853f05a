import { LRUCache } from "lru-cache";
import { type Batcher, batch } from "../base/batch.ts";
import { minute } from "../base/clock.ts";
import { quote, Refusal } from "../base/refusal.ts";
import { hashOf } from "../mailbox/fingerprint.ts";
import { checkLabel, limits } from "../mailbox/limits.ts";
import { findRows } from "../store/directory-queries.ts";
import type { CodeRecord, IdentityRecord } from "../store/directory-records.ts";
import {
  type Applicant,
  countUses,
  findStandings,
  finishUses,
  type Standing,
  type Use,
} from "../store/enrollment-queries.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { hashCode } from "./enrollment-codes.ts";
import { insertIdentity, patchIdentity } from "./identities.ts";
import { asKeyInUse, keyInUse } from "./key-changes.ts";
import { checkKey, hashKey } from "./keys.ts";
import { checkName } from "./names.ts";
import { ignoreExisting } from "./records.ts";

export interface Application {
  readonly code: string;
  readonly name: string;
  readonly key: string;
  readonly appVersion: string;
}

/** For this long a use that was counted can be finished by a repeat, if its server died in between. */
const repeatableForMs = 10 * minute;
/** A code remembers only so many uses under way. */
const maxItems = 100;

/** Trades enrolment codes for identities. Devices that enrol together share their queries and commits. */
export class Enrollment {
  readonly #directory: Directory;
  readonly #guesses = new LRUCache<string, { count: number; until: number }>({ max: 100_000 });
  readonly #standings: Batcher<Applicant, Standing> = batch({
    maxItems,
    run: (applicants) => findStandings(this.#directory.database, applicants),
  });
  readonly #uses: Batcher<Use, boolean> = batch({ maxItems, run: (uses) => countUses(this.#directory.database, uses) });
  readonly #finishedUses: Batcher<Use, void> = batch({
    maxItems,
    run: (uses) => finishUses(this.#directory.database, uses).then(() => []),
  });

  constructor(directory: Directory) {
    this.#directory = directory;
  }

  async enroll(application: Application, address: string): Promise<Caller> {
    const { database, cache } = this.#directory;
    const name = checkName("the name", application.name);
    const keyHash = hashKey(checkKey(application.key));
    checkLabel("app_version", application.appVersion);
    this.#checkGuesses(address);

    const { owner, code, known } = await this.#standings.add({ name, keyHash, codeHash: hashCode(application.code) });
    // Checked again, or many guesses sent at once would all pass before the first was counted.
    this.#checkGuesses(address);
    // Having the key proves a repeat, even once the code is used up or gone.
    if (owner?.name === name && (!code || code.account === owner.account)) return cache.authenticate(keyHash);
    if (!code) this.#countGuess(address);
    if (!code || code.removeAt.getTime() <= this.#directory.clock.now()) throw badCode("is unknown, or has expired");
    if (owner) throw keyInUse();

    if (known?.keyHash !== keyHash) {
      checkFits(code, name, known);
      await this.#spend(code, hashOf(name, keyHash), () => this.#admit(code, name, known, application.key)).catch(
        async (error: unknown) => {
          // A repeat that raced the first call finds the use gone, and the key at work.
          if ((await findRows(database.identities, { keyHash, name })).length === 0) throw error;
        },
      );
    }
    return cache.authenticate(keyHash).catch((error: unknown) => {
      // Another device has enrolled under the name at the same moment.
      throw error instanceof Refusal && error.reason === "UNAUTHENTICATED" ? nameTaken(name) : error;
    });
  }

  /** A finished use is forgotten, or a late repeat could undo a revocation that came after it. */
  async #spend(code: CodeRecord, token: string, admit: () => Promise<void>): Promise<void> {
    const at = this.#directory.clock.now();
    const use = { code, token, at, since: at - repeatableForMs };
    if (!(await this.#uses.add(use))) throw badCode("is used up");
    await admit().catch((error: unknown) => Promise.reject(asKeyInUse(error)));
    await this.#finishedUses.add(use);
  }

  async #admit(
    { account, site }: CodeRecord,
    name: string,
    known: IdentityRecord | undefined,
    key: string,
  ): Promise<void> {
    if (!known) {
      await insertIdentity(this.#directory, account, { kind: "device", name, site }, key).catch(ignoreExisting);
      return;
    }
    // Revoking comes first, because that is what releases the old device's leases.
    await patchIdentity(this.#directory, known, { keyHash: undefined });
    await patchIdentity(this.#directory, known, { keyHash: hashKey(key), disabled: undefined });
  }

  #checkGuesses(address: string): void {
    const guesses = this.#guesses.get(address);
    if (guesses && guesses.count >= limits.unknownCodesPerMinute && this.#directory.clock.now() < guesses.until) {
      const limit = `${limits.unknownCodesPerMinute} (unknownCodesPerMinute)`;
      throw new Refusal(
        "OVERLOADED",
        `unknown codes from this address have reached the limit of ${limit}; wait a minute`,
        guesses.until - this.#directory.clock.now(),
      );
    }
  }

  #countGuess(address: string): void {
    const now = this.#directory.clock.now();
    const guesses = this.#guesses.get(address);
    if (guesses && now < guesses.until) guesses.count += 1;
    else this.#guesses.set(address, { count: 1, until: now + minute });
  }
}

function checkFits(code: CodeRecord, name: string, known: IdentityRecord | undefined): void {
  if (code.endpoint && code.endpoint.id !== known?._id) throw badCode(`is for another device than ${quote(name)}`);
  if (known && !code.endpoint) throw nameTaken(name);
}

function nameTaken(name: string): Refusal {
  return new Refusal(
    "ALREADY_EXISTS",
    `${quote(name)} is enrolled already; to replace it, use a code made for that endpoint`,
  );
}

function badCode(why: string): Refusal {
  return new Refusal("PERMISSION_DENIED", `the enrolment code ${why}`);
}
