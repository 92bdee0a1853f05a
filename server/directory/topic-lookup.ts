import { quote } from "../base/refusal.ts";
import { checkLimit } from "../mailbox/limits.ts";
import { denied, knowsSite } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import type { Topic } from "./mailboxes.ts";
import { everySite, noticesName, parseTopicName, parseTopicPattern, type TopicName } from "./names.ts";
import { notFound } from "./records.ts";

/** Refuses another site's topic without saying whether it exists. */
export function lookUpTopic({ identity, account }: Caller, name: TopicName): Topic | undefined {
  if (!knowsSite(identity, name.site)) throw denied(`${quote(name.full)} is in another site`);
  return account.topicByName(name.full);
}

export async function findTopic({ cache }: Directory, caller: Caller, typed: string): Promise<Topic> {
  const name = parseTopicName(typed, caller.identity.site);
  const topic = await cache.find(() => lookUpTopic(caller, name));
  if (!topic) throw notFound("topic", name.full);
  return topic;
}

export function parseTopicPatterns({ identity }: Caller, typed: readonly string[]): TopicName[] {
  checkLimit("topics", typed.length, "batchItems");
  return typed.map((text) => parseTopicPattern(text, identity.site));
}

export interface TopicRule {
  /** Whether a pattern includes the topic. */
  allows(topic: Topic): boolean;
  /** Throws if the topic may not be named outright. */
  check(topic: Topic): void;
}

/** The topics that names and patterns stand for, by what this server knows now. Each must match something. */
export function matchTopics(caller: Caller, names: readonly TopicName[], rule: TopicRule): Topic[] {
  const matched = new Set<Topic>();
  for (const name of new Map(names.map((each) => [each.full, each])).values()) {
    const topics =
      name.site === everySite ? matchPattern(caller, name, rule) : [lookUpTopic(caller, name) ?? []].flat();
    if (topics.length === 0) throw notFound("topic", name.full);
    for (const topic of topics) {
      rule.check(topic);
      matched.add(topic);
    }
  }
  return [...matched];
}

/** Runs a check that rests on the cache, and lets it fail only once the cache has caught up. */
export async function confirmed<Result>(
  { cache }: Directory,
  caller: Caller,
  check: (latest: Caller) => Result,
): Promise<Result> {
  const latest = await cache.reauthenticate(caller);
  try {
    return check(latest);
  } catch {
    await cache.catchUp();
    return check(await cache.reauthenticate(caller));
  }
}

function matchPattern({ account }: Caller, { local }: TopicName, rule: TopicRule): Topic[] {
  const suffix = `/${local}`;
  return (local === noticesName ? account.noticeTopics() : account.topics()).filter(
    (topic) => topic.name.endsWith(suffix) && rule.allows(topic),
  );
}
