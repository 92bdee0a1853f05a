import type { DescField, DescMessage, JsonObject } from "@bufbuild/protobuf";
import {
  AccountSchema,
  EndpointSchema,
  RouteSchema,
  SiteSchema,
  TopicSchema,
} from "../../../sdk/gen/messagebox/v1/directory_pb.ts";
import { SetSubscriptionsRequestSchema } from "../../../sdk/gen/messagebox/v1/endpoint_service_pb.ts";
import { ListenerSchema } from "../../../sdk/gen/messagebox/v1/listener_pb.ts";
import { fieldAt } from "../fields/paths.ts";

export interface Section {
  /** What one entry is called. */
  readonly noun: string;
  readonly schema: DescMessage;
  /** Those that the file has, in its order. Outside `account`, the first names the entry. */
  readonly fields: readonly DescField[];
  readonly required: readonly string[];
}

function section(noun: string, schema: DescMessage, required: string[], optional: string[] = []): Section {
  return { noun, schema, required, fields: [...required, ...optional].map((name) => fieldAt(schema, name)) };
}

const listenerSettings = [
  "url",
  "packager",
  "batchSize",
  "batchWait",
  "timeout",
  "maxInFlight",
  "capturing",
  "sending",
];

/** In the file's order. Each is a list, but for `account`. */
export const sections = {
  account: section("account", AccountSchema, [], ["createTopicsOnPost", "feedSettings"]),
  sites: section("site", SiteSchema, ["name"]),
  endpoints: section("endpoint", EndpointSchema, ["name", "kind"], ["site", "grants", "manageTopics", "feedSettings"]),
  topics: section("topic", TopicSchema, ["name", "direction"], ["settings"]),
  subscriptions: section("subscriptions of", SetSubscriptionsRequestSchema, ["endpoint", "subscriptions"]),
  routes: section("route", RouteSchema, ["name", "sender", "receiver"], ["type"]),
  listeners: section("listener", ListenerSchema, ["name", "url"], ["topic", "feed", ...listenerSettings.slice(1)]),
};

export type SectionName = keyof typeof sections;
export const sectionNames = Object.keys(sections) as SectionName[];

/** A section's entries by name, in protobuf's JSON. The account is one entry without a name. */
export type Entries = Map<string, JsonObject>;

/** An account, or a file's part of one. */
export type Contents = Record<SectionName, Entries>;

export function nameOf(name: SectionName, entry: JsonObject): string {
  return name === "account" ? "" : String(entry[sections[name].fields[0]?.jsonName ?? ""]);
}

export function emptyContents(): Contents {
  return Object.fromEntries(sectionNames.map((name) => [name, new Map()])) as Contents;
}
