import { quote, Refusal } from "../base/refusal.ts";
import { deleteRow, deleteRows, listNamed } from "../store/directory-queries.ts";
import type { SiteRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { checkName } from "./names.ts";
import { createRecord, getRecord, newRecord, subjectOf } from "./records.ts";

export function createSite(directory: Directory, { identity, account }: Caller, typed: string): Promise<SiteRecord> {
  checkAdmin(identity, "");
  const name = checkName("the site's name", typed);
  const site = newRecord(directory, account.id, name, name);
  return directory.change(subjectOf("site", site), () => createRecord(directory.database.sites, "site", site));
}

export function getSite({ database }: Directory, accountId: string, name: string): Promise<SiteRecord> {
  return getRecord(database.sites, "site", accountId, name);
}

export async function deleteSite(directory: Directory, { identity, account }: Caller, name: string): Promise<void> {
  checkAdmin(identity, "");
  const { sites, topics, identities, codes } = directory.database;
  const site = await getSite(directory, account.id, name);
  const first = { account: account.id, site: site.name, after: "", limit: 1 };
  await directory.cache.catchUp();
  const routes = account
    .routes()
    .filter(({ sender, receiver }) => [sender, receiver].some(({ by, value }) => by === "site" && value === site.name));
  const [user] = [...(await listNamed(topics, first)), ...(await listNamed(identities, first)), ...routes];
  if (user) {
    throw new Refusal("IN_USE", `the site ${quote(site.name)} still has ${quote(user.name)}; delete that first`);
  }
  await deleteRows(codes, { account: account.id, site: site.name });
  await directory.change(subjectOf("site", site), () => deleteRow(sites, site._id));
}
