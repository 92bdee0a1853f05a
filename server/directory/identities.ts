import { invalid, quote } from "../base/refusal.ts";
import { checkLimit } from "../mailbox/limits.ts";
import type { SettingsPatch } from "../mailbox/settings.ts";
import { deleteRow, listNamed, type NamedPage, type Patch, patchRow } from "../store/directory-queries.ts";
import type { Grant, IdentityRecord } from "../store/directory-records.ts";
import { checkAdmin, denied, managedSite } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { hashKey, newKey } from "./keys.ts";
import { feedSettingsOf } from "./mailboxes.ts";
import { checkName } from "./names.ts";
import { alreadyExists, getManaged, newRecord, notFound } from "./records.ts";
import { checkFeedSettings, checkModes, settingsPaths, withoutDefaults } from "./settings-change.ts";
import { getSite } from "./sites.ts";
import { findTopic } from "./topic-lookup.ts";

/** Endpoints and admin keys share their names, so that a sender's name means one thing. */
export const kindsByNoun = {
  endpoint: ["device", "backend"],
  "admin key": ["admin"],
  "endpoint or admin key": ["device", "backend", "admin"],
} as const;
type Noun = keyof typeof kindsByNoun;

export interface NamedGrant extends Omit<Grant, "topicId"> {
  readonly topic: string;
}

/** What an admin can change about an endpoint. */
export interface Profile {
  readonly grants?: readonly NamedGrant[] | undefined;
  readonly manageTopics?: boolean | undefined;
  readonly feedSettings?: SettingsPatch;
}

type NewIdentity = Pick<IdentityRecord, "kind" | "name" | "site">;

export interface IdentityWithKey {
  readonly identity: IdentityRecord;
  readonly key: string;
}

export async function createIdentity(
  directory: Directory,
  caller: Caller,
  { kind, name, site: typedSite, feedSettings, ...profile }: NewIdentity & Profile,
): Promise<IdentityWithKey> {
  const site = typedSite && checkName("the site's name", typedSite);
  checkAdmin(caller.identity, site);
  if (site) await getSite(directory, caller.account.id, site);
  else if (kind === "device") throw invalid("a device needs a site");
  checkModes(feedSettings ?? {}, feedSettingsOf(caller.account.record, undefined));
  const checked = await checkProfile(directory, caller, { kind, site }, profile);
  return insertIdentity(directory, caller.account.id, {
    kind,
    name,
    site,
    ...checked,
    feedSettings: withoutDefaults(checkFeedSettings(feedSettings)),
  });
}

export async function insertIdentity(
  directory: Directory,
  accountId: string,
  { name, site, ...rest }: NewIdentity & Partial<IdentityRecord>,
  key = newKey(),
): Promise<IdentityWithKey> {
  const record = {
    ...newRecord(directory, accountId, site, checkName("the name", name)),
    ...rest,
    keyHash: hashKey(key),
  };
  if (!(await directory.newIdentities.add(record))) throw alreadyExists("endpoint or admin key", record.name);
  return { identity: record, key };
}

export async function getIdentity(
  { database }: Directory,
  caller: Caller,
  noun: Noun,
  name: string,
): Promise<IdentityRecord> {
  const found = await getManaged(database.identities, noun, caller, name);
  if (!kindsByNoun[noun].some((kind) => kind === found.kind)) throw notFound(noun, name);
  return found;
}

export function listIdentities(
  { database }: Directory,
  { identity, account }: Caller,
  query: Omit<NamedPage, "account"> & Required<Pick<NamedPage, "kinds">>,
): Promise<IdentityRecord[]> {
  return listNamed(database.identities, { ...query, account: account.id, site: managedSite(identity, query.site) });
}

export async function updateProfile(
  directory: Directory,
  caller: Caller,
  name: string,
  profile: Profile,
): Promise<IdentityRecord> {
  const endpoint = await getIdentity(directory, caller, "endpoint", name);
  checkModes(profile.feedSettings ?? {}, feedSettingsOf(caller.account.record, undefined), endpoint.feedSettings);
  const feedSettings = settingsPaths("feedSettings", checkFeedSettings(profile.feedSettings));
  return patchIdentity(directory, endpoint, {
    ...(await checkProfile(directory, caller, endpoint, profile)),
    ...feedSettings,
  });
}

export async function deleteIdentity(directory: Directory, caller: Caller, noun: Noun, name: string): Promise<void> {
  const { _id, account } = await getOther(directory, caller, noun, name);
  await directory.change({ kind: "identity", account, id: _id }, () => deleteRow(directory.database.identities, _id));
}

export async function getOther(
  directory: Directory,
  caller: Caller,
  noun: Noun,
  name: string,
): Promise<IdentityRecord> {
  const found = await getIdentity(directory, caller, noun, name);
  if (found._id === caller.identity._id) throw denied("a key cannot do this to itself, which could lock everyone out");
  return found;
}

export async function patchIdentity(
  directory: Directory,
  { _id, account, name }: IdentityRecord,
  patch: Patch,
  expected?: Partial<IdentityRecord>,
): Promise<IdentityRecord> {
  const subject = { kind: "identity", account, id: _id } as const;
  const updated = await directory.change(subject, () => patchRow(directory.database.identities, _id, patch, expected));
  if (!updated) throw notFound("endpoint or admin key", name);
  return updated;
}

async function checkProfile(
  directory: Directory,
  caller: Caller,
  { kind, site }: Pick<IdentityRecord, "kind" | "site">,
  profile: Profile,
): Promise<Pick<IdentityRecord, "grants" | "manageTopics">> {
  if (profile.manageTopics && kind !== "backend") throw invalid("only a back-end can be given manage_topics");
  checkLimit("grants", profile.grants?.length ?? 0, "batchItems");
  const grants: Grant[] = [];
  for (const { topic: name, post, read } of profile.grants ?? []) {
    const topic = await findTopic(directory, caller, name);
    // Or a site manager could reach the account's topics through an endpoint of its own making.
    checkAdmin(caller.identity, topic.site);
    if (site && topic.site && topic.site !== site) {
      throw invalid(`${quote(topic.name)} is in another site than the endpoint`);
    }
    if (!post && !read) throw invalid(`the grant on ${quote(topic.name)} allows neither post nor read`);
    grants.push({ topicId: topic.id, post, read });
  }
  return {
    ...("grants" in profile && { grants }),
    ...("manageTopics" in profile && { manageTopics: profile.manageTopics ?? false }),
  };
}
