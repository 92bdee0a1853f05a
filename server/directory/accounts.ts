import { randomId } from "../base/random-id.ts";
import { feedDefaults } from "../mailbox/settings.ts";
import { findRows, patchRow } from "../store/directory-queries.ts";
import type { AccountRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { insertIdentity } from "./identities.ts";
import { checkName } from "./names.ts";
import { createRecord, notFound } from "./records.ts";
import { createDefaultRoutes } from "./routes.ts";
import { checkFeedSettings, checkModes, settingsPaths } from "./settings-change.ts";

export type AccountChange = Pick<AccountRecord, "createTopicsOnPost" | "feedSettings">;

/** Returns the account's first admin key. */
export async function createAccount(directory: Directory, typed: string): Promise<string> {
  const name = checkName("the account's name", typed);
  const { _id } = await createRecord(directory.database.accounts, "account", { _id: randomId(), name });
  await createDefaultRoutes(directory, _id);
  return addAdminKey(directory, name, "admin");
}

/** For whoever runs the database, and so the way back in when every admin key is lost. */
export async function addAdminKey(directory: Directory, accountName: string, name: string): Promise<string> {
  const [account] = await findRows(directory.database.accounts, { name: checkName("the account's name", accountName) });
  if (!account) throw notFound("account", accountName);
  const { key } = await insertIdentity(directory, account._id, { kind: "admin", name, site: "" });
  return key;
}

export async function getAccount({ cache }: Directory, { identity, account }: Caller): Promise<AccountRecord> {
  checkAdmin(identity, identity.site);
  await cache.catchUp();
  return account.record;
}

export async function updateAccount(
  directory: Directory,
  { identity, account }: Caller,
  { feedSettings, ...rest }: AccountChange,
): Promise<AccountRecord> {
  checkAdmin(identity, "");
  checkModes(feedSettings ?? {}, feedDefaults, account.record.feedSettings);
  const patch = { ...rest, ...settingsPaths("feedSettings", checkFeedSettings(feedSettings)) };
  const subject = { kind: "account", account: account.id, id: account.id } as const;
  await directory.change(subject, () => patchRow(directory.database.accounts, account.id, patch));
  return account.record;
}
