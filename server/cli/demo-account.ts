import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import writeFileAtomic from "write-file-atomic";
import { addAdminKey, createAccount } from "../directory/accounts.ts";
import type { Directory } from "../directory/directory.ts";
import { createIdentity, patchIdentity } from "../directory/identities.ts";
import { hashKey, newKey } from "../directory/keys.ts";
import { ignoreExisting } from "../directory/records.ts";
import { createSite } from "../directory/sites.ts";
import { createTopic } from "../directory/topics.ts";
import { findRows } from "../store/directory-queries.ts";

export const demo = { account: "demo", site: "main", topic: "hello" } as const;

export type Keys = Readonly<Record<"admin" | "backend" | "device", string>>;

/** Makes a demo account and its keys. If the file of keys is lost, it makes new keys and keeps the rest. */
export async function prepareDemo(directory: Directory, accountName: string, credentialsFile: string): Promise<Keys> {
  const { accounts, identities } = directory.database;
  const [account] = await findRows(accounts, { name: accountName });
  if (account && existsSync(credentialsFile)) return JSON.parse(await readFile(credentialsFile, "utf8"));

  async function renewKey(name: string): Promise<string | undefined> {
    const [identity] = account ? await findRows(identities, { account: account._id, name }) : [];
    if (!identity) return undefined;
    const key = newKey();
    await patchIdentity(directory, identity, { keyHash: hashKey(key), disabled: undefined });
    return key;
  }

  const admin =
    (await renewKey("admin")) ??
    (await (account ? addAdminKey(directory, accountName, "admin") : createAccount(directory, accountName)));
  const caller = await directory.cache.authenticate(hashKey(admin));
  await createSite(directory, caller, demo.site).catch(ignoreExisting);
  await createTopic(directory, caller, demo.topic, { direction: "toBackend", settings: {} }).catch(ignoreExisting);
  const keyOf = async (kind: "backend" | "device", site: string): Promise<string> =>
    (await renewKey(kind)) ?? (await createIdentity(directory, caller, { kind, name: kind, site })).key;
  const keys = { admin, backend: await keyOf("backend", ""), device: await keyOf("device", demo.site) };
  await writeFileAtomic(credentialsFile, `${JSON.stringify(keys, null, 2)}\n`, { mode: 0o600 });
  return keys;
}
