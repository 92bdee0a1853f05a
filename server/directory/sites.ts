import { quote, Refusal } from "../base/refusal.ts";
import { deleteRow, listNamed } from "../store/directory-queries.ts";
import type { SiteRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { checkName } from "./names.ts";
import { createRecord, getRecord, newRecord } from "./records.ts";

export function createSite(directory: Directory, { identity, account }: Caller, typed: string): Promise<SiteRecord> {
  checkAdmin(identity, "");
  const name = checkName("the site's name", typed);
  return createRecord(directory.database.sites, "site", newRecord(directory, account.id, name, name));
}

export function getSite({ database }: Directory, accountId: string, name: string): Promise<SiteRecord> {
  return getRecord(database.sites, "site", accountId, name);
}

export function listSites(
  { database }: Directory,
  { identity, account }: Caller,
  after: string,
  limit: number,
): Promise<SiteRecord[]> {
  checkAdmin(identity, identity.site);
  return listNamed(database.sites, { account: account.id, site: identity.site, after, limit });
}

export async function deleteSite(directory: Directory, { identity, account }: Caller, name: string): Promise<void> {
  checkAdmin(identity, "");
  const { sites, topics, identities } = directory.database;
  const site = await getSite(directory, account.id, name);
  const first = { account: account.id, site: site.name, after: "", limit: 1 };
  const [user] = [...(await listNamed(topics, first)), ...(await listNamed(identities, first))];
  if (user)
    throw new Refusal("IN_USE", `the site ${quote(site.name)} still has ${quote(user.name)}; delete that first`);
  await deleteRow(sites, site._id);
}
