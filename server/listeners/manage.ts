import { day, second } from "../base/clock.ts";
import { randomId } from "../base/random-id.ts";
import { invalid, quote, Refusal } from "../base/refusal.ts";
import { checkAdmin } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import { getIdentity } from "../directory/identities.ts";
import { type AnyMailbox, toFeed } from "../directory/mailboxes.ts";
import { checkName, everySite, parseTopicPattern } from "../directory/names.ts";
import { alreadyExists, createRecord, getManaged, newRecord, notFound, subjectOf } from "../directory/records.ts";
import { lookUpTopic } from "../directory/topic-lookup.ts";
import { checkLimit } from "../mailbox/limits.ts";
import { isDuplicate } from "../store/database-errors.ts";
import { findRows, patchRow } from "../store/directory-queries.ts";
import type { ListenerRecord, ListenerSettings } from "../store/listener-record.ts";
import type { Destinations } from "./destinations.ts";
import { checkListenable } from "./listener-reader.ts";
import type { Packager } from "./packager.ts";
import { newSecret } from "./signature.ts";

/** What the operator of this server lets listeners use. */
export interface ListenerRules {
  readonly destinations: Destinations;
  readonly packagers: ReadonlyMap<string, Packager>;
}

export interface Managing {
  readonly directory: Directory;
  readonly rules: ListenerRules;
  readonly caller: Caller;
}

interface Naming {
  readonly name: string;
  readonly topic: string;
  readonly feed: string;
}

/** A setting that is present but undefined returns to its default. */
export type ListenerPatch = Partial<ListenerSettings>;

export const listenerDefaults: ListenerSettings = {
  url: "",
  packager: "json",
  batchSize: 100,
  batchWaitMs: 0,
  timeoutMs: 30 * second,
  maxInFlight: 8,
  capturing: true,
  sending: true,
};

const oldSecretMs = day;

export async function createListener(
  managing: Managing,
  { name, ...source }: Naming,
  patch: ListenerPatch,
): Promise<ListenerRecord> {
  const { directory, rules, caller } = managing;
  const { listeners } = directory.database;
  const mailbox = await findSource(managing, source);
  const listener: ListenerRecord = {
    ...newRecord(directory, caller.account.id, mailbox.site, checkName("the listener's name", name)),
    ...listenerDefaults,
    ...(await checkSettings(rules, { url: "", ...patch })),
    mailboxId: mailbox.id,
    mailboxKind: mailbox.kind,
    mailboxName: mailbox.name,
    secret: newSecret(),
    oldSecret: null,
    revision: randomId(),
    sender: { serverId: "", until: 0 },
    outage: null,
    lastError: null,
    lastSuccessAt: null,
  };
  checkLimit("listeners", caller.account.listenerCount + 1, "listenersPerAccount");
  return directory
    .change(subjectOf("listener", listener), () => createRecord(listeners, "listener", listener))
    .catch(async (error: unknown) => {
      if (!isDuplicate(error, "mailboxId")) throw error;
      const [other] = await findRows(listeners, { mailboxId: mailbox.id });
      throw other?.name === listener.name ? alreadyExists("listener", listener.name) : hasListener(mailbox);
    });
}

export function getListener({ directory, caller }: Managing, name: string): Promise<ListenerRecord> {
  return getManaged(directory.database.listeners, "listener", caller, name);
}

export async function updateListener(
  managing: Managing,
  { name, topic, feed }: Naming,
  patch: ListenerPatch,
): Promise<ListenerRecord> {
  const listener = await getListener(managing, name);
  if ((topic || feed) && (await findSource(managing, { topic, feed })).id !== listener.mailboxId) {
    throw invalid("a listener's mailbox cannot be changed; delete the listener and create another");
  }
  return change(managing, listener, await checkSettings(managing.rules, patch));
}

export async function rotateSecret(managing: Managing, name: string): Promise<ListenerRecord> {
  const listener = await getListener(managing, name);
  const oldSecret = { secret: listener.secret, until: managing.directory.clock.now() + oldSecretMs };
  return change(managing, listener, { secret: newSecret(), oldSecret });
}

/** The change may have mended an outage, so the next try is at once. */
async function change({ directory }: Managing, listener: ListenerRecord, patch: Partial<ListenerRecord>) {
  const outage = listener.outage && { ...listener.outage, retryAt: directory.clock.now() };
  const changed = await directory.change(subjectOf("listener", listener), () =>
    patchRow(directory.database.listeners, listener._id, { ...patch, outage, revision: randomId() }),
  );
  if (!changed) throw notFound("listener", listener.name);
  return changed;
}

async function findSource({ directory, caller }: Managing, { topic, feed }: Omit<Naming, "name">) {
  const { identity, account } = caller;
  checkAdmin(identity, identity.site);
  if (!topic === !feed) throw invalid("give either a topic or a feed");
  await directory.cache.catchUp();
  const mailbox = feed
    ? toFeed(account.record, await getIdentity(directory, caller, "endpoint", feed))
    : topicOf(caller, topic);
  checkAdmin(identity, mailbox.site);
  checkListenable(mailbox);
  return mailbox;
}

/** A topic of notices will do, which other calls that name one topic refuse. */
function topicOf(caller: Caller, typed: string): AnyMailbox {
  const name = parseTopicPattern(typed, caller.identity.site);
  if (name.site === everySite) throw invalid("a listener has one topic, not a pattern");
  const topic = lookUpTopic(caller, name);
  if (!topic) throw notFound("topic", name.full);
  return topic;
}

async function checkSettings({ destinations, packagers }: ListenerRules, patch: ListenerPatch): Promise<ListenerPatch> {
  const settings: ListenerPatch = Object.fromEntries(
    Object.entries(patch).map(([name, value]) => [name, value ?? listenerDefaults[name as keyof ListenerSettings]]),
  );
  if (settings.packager !== undefined && !packagers.has(settings.packager)) {
    throw invalid(
      `there is no packager ${quote(settings.packager)}; this server has ${[...packagers.keys()].join(", ")}`,
    );
  }
  return settings.url === undefined ? settings : { ...settings, url: await destinations.checkUrl(settings.url) };
}

/** Two would compete for its messages, where their admin expects each to get them all. */
function hasListener({ name }: AnyMailbox): Refusal {
  return new Refusal(
    "IN_USE",
    `${quote(name)} has a listener already; for several, give each a back-end with its own feed and subscriptions`,
  );
}
