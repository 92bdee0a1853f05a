import { groupBy } from "../base/group-by.ts";
import { type Database, queryLimit } from "./database.ts";
import { findRows } from "./directory-queries.ts";
import type { CodeRecord, IdentityRecord } from "./directory-records.ts";

export interface Applicant {
  readonly name: string;
  readonly keyHash: string;
  readonly codeHash: string;
}

export interface Standing {
  readonly code: CodeRecord | undefined;
  /** Who has the key. */
  readonly owner: IdentityRecord | undefined;
  /** Who has the name, in the code's account. */
  readonly known: IdentityRecord | undefined;
}

export async function findStandings(database: Database, applicants: readonly Applicant[]): Promise<Standing[]> {
  const [owners, codes] = await Promise.all([
    findRows(database.identities, { keyHash: applicants.map(({ keyHash }) => keyHash) }),
    findRows(database.codes, { codeHash: applicants.map(({ codeHash }) => codeHash) }),
  ]);
  const ownersByKey = new Map(owners.map((owner) => [owner.keyHash, owner]));
  const codesByHash = new Map(codes.map((code) => [code.codeHash, code]));
  const named = new Map<string, IdentityRecord>();
  for (const [account, group] of groupBy(applicants, ({ codeHash }) => codesByHash.get(codeHash)?.account)) {
    const found = account ? await findRows(database.identities, { account, name: group.map(({ name }) => name) }) : [];
    for (const identity of found) named.set(account + identity.name, identity);
  }
  return applicants.map(({ name, keyHash, codeHash }) => {
    const code = codesByHash.get(codeHash);
    return { code, owner: ownersByKey.get(keyHash), known: code && named.get(code.account + name) };
  });
}

export interface Use {
  readonly code: CodeRecord;
  /** The same for a repeat. */
  readonly token: string;
  readonly at: number;
  /** A use that was counted after this is not counted again. */
  readonly since: number;
}

/** Counts each use, and says whether its code had one left. */
export async function countUses({ client, codes }: Database, uses: readonly Use[]): Promise<boolean[]> {
  const counted = ({ token, since }: Use) => ({ $elemMatch: { token, at: { $gt: since } } });
  const { updateResults } = await client.bulkWrite<Record<string, CodeRecord>>(
    uses.map((use) => ({
      name: "updateOne",
      namespace: codes.namespace,
      filter: { _id: use.code._id, uses: { $lt: use.code.maxUses }, recent: { $not: counted(use) } },
      update: { $inc: { uses: 1 }, $push: { recent: { $each: [{ token: use.token, at: use.at }], $slice: -100 } } },
      hint: "_id_",
    })),
    { verboseResults: true, ...queryLimit },
  );
  return Promise.all(
    uses.map(
      async (use, position) =>
        updateResults?.get(position)?.matchedCount === 1 ||
        (await codes.countDocuments({ _id: use.code._id, recent: counted(use) }, queryLimit)) > 0,
    ),
  );
}

export async function finishUses({ codes }: Database, uses: readonly Use[]): Promise<void> {
  const updates = [...groupBy(uses, ({ code }) => code._id)].map(([_id, group]) => ({
    updateOne: { filter: { _id }, update: { $pull: { recent: { token: { $in: group.map(({ token }) => token) } } } } },
  }));
  await codes.bulkWrite(updates, { ordered: false, ...queryLimit });
}
