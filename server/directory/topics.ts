import { asError, quote } from "../base/refusal.ts";
import { checkBatchSize, checkLimit, limits, overLimit } from "../mailbox/limits.ts";
import { type SettingsPatch, topicDefaults } from "../mailbox/settings.ts";
import { deleteRow, findRows, insertTopic, patchRow } from "../store/directory-queries.ts";
import type { Direction } from "../store/directory-records.ts";
import { checkUse, covers, denied, managesTopics, reaches } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { type Topic, toTopic } from "./mailboxes.ts";
import { checkName, parseTopicName, type TopicName, topicName } from "./names.ts";
import { alreadyExists, ignoreExisting, newRecord, notFound } from "./records.ts";
import { checkModes, checkRequiredHeaders, settingsPaths, withoutDefaults } from "./settings-change.ts";
import { getSite } from "./sites.ts";
import { confirmed, findTopic, lookUpTopic } from "./topic-lookup.ts";

export interface TopicDefinition {
  readonly direction: Direction;
  readonly settings: SettingsPatch;
}

export function createTopic(
  directory: Directory,
  caller: Caller,
  typed: string,
  definition: TopicDefinition,
): Promise<Topic> {
  const name = parseTopicName(typed, caller.identity.site);
  checkManages(caller, name.site);
  return insert(directory, caller, name, definition, []);
}

/** The topic to post to, which is made on the spot if the account allows that. */
export async function findTopicToPost(directory: Directory, caller: Caller, typed: string): Promise<Topic> {
  const { identity, account } = caller;
  const name = parseTopicName(typed, identity.site);
  if (!(await directory.cache.find(() => lookUpTopic(caller, name)))) {
    const mayCreate = identity.kind === "backend" && covers(identity, name.site);
    if (mayCreate && account.record.createTopicsOnPost) {
      await insert(directory, caller, name, { direction: "any", settings: {} }, []).catch(ignoreExisting);
    }
  }
  return confirmed(directory, caller, (latest) => {
    const topic = lookUpTopic(latest, name);
    if (!topic) throw notFound("topic", name.full);
    checkUse(latest.identity, topic, "post");
    return topic;
  });
}

export async function getTopic(directory: Directory, caller: Caller, name: string): Promise<Topic> {
  await directory.cache.catchUp();
  const topic = await findTopic(directory, caller, name);
  if (!reaches(caller.identity, topic)) throw denied(`this key has no access to ${quote(topic.name)}`);
  return topic;
}

export async function listTopics(
  { cache }: Directory,
  { identity, account }: Caller,
  typedSite: string,
): Promise<Topic[]> {
  const site = typedSite && checkName("the site's name", typedSite);
  await cache.catchUp();
  return account.topics().filter((topic) => reaches(identity, topic) && (!site || topic.site === site));
}

export async function findManagedTopic(directory: Directory, caller: Caller, name: string): Promise<Topic> {
  checkManages(caller, parseTopicName(name, caller.identity.site).site);
  await directory.cache.catchUp();
  return findTopic(directory, caller, name);
}

export async function updateTopic(
  directory: Directory,
  caller: Caller,
  name: string,
  change: { direction: Direction | undefined; settings: SettingsPatch },
): Promise<Topic> {
  const topic = await findManagedTopic(directory, caller, name);
  checkModes(change.settings, topicDefaults, topic.settings);
  const settings = await checkSettings(directory, caller, change.settings, topic.settings.readers);
  const patch = {
    ...(change.direction && { direction: change.direction }),
    ...settingsPaths("settings", settings),
  };
  const updated = await directory.change(subjectOf(topic), () => patchRow(directory.database.topics, topic.id, patch));
  if (!updated) throw notFound("topic", topic.name);
  return toTopic(updated);
}

export async function deleteTopic(directory: Directory, caller: Caller, name: string): Promise<void> {
  const topic = await findManagedTopic(directory, caller, name);
  await directory.change(subjectOf(topic), () => deleteRow(directory.database.topics, topic.id));
}

export async function copyTopic(
  directory: Directory,
  caller: Caller,
  name: string,
  sites: readonly string[],
): Promise<(Topic | Error)[]> {
  checkBatchSize("sites", sites.length);
  checkManages(caller, caller.identity.site);
  const source = await getTopic(directory, caller, name);
  const [record] = await findRows(directory.database.topics, { _id: source.id });
  if (!record) throw notFound("topic", source.name);
  const { local } = parseTopicName(source.name, "");
  const copyTo = async (typedSite: string): Promise<Topic> => {
    const site = checkName("the site's name", typedSite);
    checkManages(caller, site);
    return insert(directory, caller, topicName(site, local), record, source.settings.readers);
  };
  const results: (Topic | Error)[] = [];
  for (const site of sites) results.push(await copyTo(site).catch(asError));
  return results;
}

async function insert(
  directory: Directory,
  caller: Caller,
  name: TopicName,
  { direction, settings }: TopicDefinition,
  knownReaders: readonly string[],
): Promise<Topic> {
  if (name.site) await getSite(directory, caller.account.id, name.site);
  checkModes(settings, topicDefaults);
  const checked = await checkSettings(directory, caller, settings, knownReaders);
  const record = {
    ...newRecord(directory, caller.account.id, name.site, name.full),
    direction,
    settings: withoutDefaults(checked),
  };
  const topic = toTopic(record);
  const outcome = await directory.change(subjectOf(topic), () => insertTopic(directory.database, record));
  if (outcome === "accountFull") throw overLimit("topics", limits.topicsPerAccount + 1, "topicsPerAccount");
  if (outcome === "created") return topic;
  // Its maker may not have announced it yet, and this caller is about to rely on it.
  const [existing] = await findRows(directory.database.topics, { account: topic.account, name: topic.name });
  if (existing) await directory.announce(subjectOf(toTopic(existing)));
  throw alreadyExists("topic", name.full);
}

/** A reader must exist when it is first named, which catches a typing error that would strand messages. */
async function checkSettings(
  { database }: Directory,
  { account }: Caller,
  settings: SettingsPatch,
  knownReaders: readonly string[],
): Promise<SettingsPatch> {
  checkRequiredHeaders(settings);
  if (!settings.readers) return settings;
  checkLimit("readers", settings.readers.length, "batchItems");
  const readers = [...new Set(settings.readers.map((reader) => checkName("a reader's name", reader)))];
  const found = await findRows(database.identities, { account: account.id, name: readers });
  const known = new Set([...knownReaders, ...found.map(({ name }) => name)]);
  const unknown = readers.find((reader) => !known.has(reader));
  if (unknown) throw notFound("endpoint", unknown);
  return { ...settings, readers };
}

function checkManages({ identity }: Caller, site: string): void {
  if (!managesTopics(identity, site)) {
    throw denied(`this key cannot manage the topics of ${site ? `the site ${quote(site)}` : "the account"}`);
  }
}

function subjectOf({ account, id }: Topic) {
  return { kind: "topic", account, id } as const;
}
