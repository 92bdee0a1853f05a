import { fromJson, type JsonObject, type JsonValue } from "@bufbuild/protobuf";
import { MailboxSettingsSchema } from "../../../sdk/gen/messagebox/v1/directory_pb.ts";
import { ListenerSchema } from "../../../sdk/gen/messagebox/v1/listener_pb.ts";
import { checkName, parseTopicName, parseTopicPattern } from "../../directory/names.ts";
import { checkFeedSettings, checkRequiredHeaders } from "../../directory/settings-change.ts";
import { checkLabel, checkLimit } from "../../mailbox/limits.ts";
import type { SettingsPatch } from "../../mailbox/settings.ts";
import { toListenerPatch } from "../../rpc/listener-patch.ts";
import { toSettingsPatch } from "../../rpc/settings-conversion.ts";
import { setValueAt, valueAt } from "../fields/paths.ts";
import type { SectionName } from "./sections.ts";

type Check = (entry: JsonObject, ownSite: string) => void;

const checks: Record<SectionName, Check> = {
  account(account) {
    checkFeedSettings(toPatch(account.feedSettings));
  },

  sites: (site) => checkNames(site, "name"),

  endpoints(endpoint, ownSite) {
    checkNames(endpoint, "name", "site");
    checkFeedSettings(toPatch(endpoint.feedSettings));
    const isDevice = endpoint.kind === "ENDPOINT_KIND_DEVICE";
    if (isDevice && !endpoint.site) throw new Error("a device needs a site");
    if (isDevice && endpoint.manageTopics) throw new Error("only a back-end can have manageTopics");
    for (const grant of listAt(endpoint, "grants") as JsonObject[]) {
      const { site, full } = parseTopicName(String(grant.topic ?? ""), ownSite);
      if (!grant.post && !grant.read) throw new Error(`the grant on ${full} allows neither post nor read`);
      if (site && endpoint.site && site !== endpoint.site)
        throw new Error(`${full} is in another site than the endpoint`);
      grant.topic = full;
    }
  },

  topics(topic, ownSite) {
    topic.name = parseTopicName(String(topic.name), ownSite).full;
    checkRequiredHeaders(toPatch(topic.settings));
    const readers = listAt(topic, "settings.readers").map((reader) => checkName("a reader's name", String(reader)));
    setValueAt(topic, "settings.readers", [...new Set(readers)]);
  },

  subscriptions(entry) {
    checkNames(entry, "endpoint");
    const subscriptions = listAt(entry, "subscriptions") as JsonObject[];
    const tags = subscriptions.flatMap((subscription) => (subscription.tags ?? []) as string[]);
    checkLimit("tags", tags.length, "tagsPerSubscriptionList");
    for (const tag of tags) checkLabel("a tag", tag);
    if (subscriptions.some(({ type }) => !checkLabel("type", String(type ?? ""))))
      throw new Error("a subscription needs a type");
  },

  routes(route) {
    checkNames(route, "name");
    checkLabel("type", String(route.type ?? ""));
    for (const side of ["sender", "receiver"]) {
      const party = route[side] as JsonObject;
      checkNames(party, "endpoint", "site");
      if (!Object.values(party).some(Boolean)) throw new Error(`the ${side} must have an endpoint, a site or a kind`);
    }
  },

  listeners(listener, ownSite) {
    checkNames(listener, "name", "feed");
    if (!listener.topic === !listener.feed) throw new Error("a listener has either a topic or a feed");
    if (listener.topic) listener.topic = parseTopicPattern(String(listener.topic), ownSite).full;
    toListenerPatch(fromJson(ListenerSchema, listener));
    const url = URL.parse(String(listener.url));
    if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password) {
      throw new Error("the url must look like https://example.com/hook, without a password");
    }
    checkLimit("bytes in the url", url.href.length, "urlBytes");
    listener.url = url.href;
  },
};

/** Throws for what the server would refuse, and writes names and URLs as the server stores them. */
export function checkEntry(section: SectionName, entry: JsonObject, ownSite: string): void {
  checks[section](entry, ownSite);
}

function checkNames(entry: JsonObject, ...fields: string[]): void {
  for (const field of fields) {
    const isLeftOut = field !== "name" && !entry[field];
    if (!isLeftOut) entry[field] = checkName(`the ${field}`, String(entry[field]));
  }
}

function listAt(entry: JsonObject, path: string): JsonValue[] {
  const list = (valueAt(entry, path) ?? []) as JsonValue[];
  checkLimit(path, list.length, "batchItems");
  return list;
}

function toPatch(settings: JsonValue = {}): SettingsPatch {
  return toSettingsPatch(fromJson(MailboxSettingsSchema, settings), () => true);
}
