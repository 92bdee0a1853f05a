import { isDeepStrictEqual } from "node:util";
import type { DescField, JsonObject, JsonValue } from "@bufbuild/protobuf";
import { MailboxSettingsSchema } from "../../../sdk/gen/messagebox/v1/directory_pb.ts";
import { nestedSchemaOf } from "../fields/paths.ts";
import { type SectionName, sections } from "./sections.ts";

/** For each section, the values of an entry that gives none. */
export type Defaults = Partial<Record<SectionName, JsonObject>>;

/** `server` is the reply of GetSettings. An endpoint's feed follows `account`. */
export function defaultsOf(server: JsonObject, account: JsonObject = {}): Defaults {
  const feedSettings = server.feedDefaults as JsonObject;
  return {
    account: { feedSettings },
    endpoints: { feedSettings: { ...feedSettings, ...(account.feedSettings as JsonObject) } },
    topics: { settings: server.topicDefaults as JsonObject },
    listeners: server.listenerDefaults as JsonObject,
  };
}

/** An entry as `export` writes it: only the file's fields, in order, and only what differs from the defaults. */
export function withoutDefaults(name: SectionName, entry: JsonObject, defaults: Defaults): JsonObject {
  return differing(sections[name].fields, entry, defaults[name]);
}

/** The values that are in force for an entry. */
export function withDefaults(name: SectionName, entry: JsonObject, defaults: Defaults): JsonObject {
  const base = defaults[name] ?? {};
  const settings = sections[name].fields
    .filter(isSettings)
    .map(({ jsonName }) => [jsonName, { ...(base[jsonName] as JsonObject), ...(entry[jsonName] as JsonObject) }]);
  return differing(sections[name].fields, { ...base, ...entry, ...Object.fromEntries(settings) });
}

export function isSettings(field: DescField): boolean {
  return field.message === MailboxSettingsSchema;
}

function differing(fields: readonly DescField[], values: JsonObject, defaults: JsonObject = {}): JsonObject {
  const kept: JsonObject = {};
  for (const field of fields) {
    const [given, byDefault] = [values[field.jsonName], defaults[field.jsonName]];
    if (given === undefined) continue;
    const inner = nestedSchemaOf(field)?.fields;
    const trim = (item: JsonValue): JsonValue =>
      inner ? differing(inner, item as JsonObject, byDefault as JsonObject) : item;
    const value = Array.isArray(given) ? given.map(trim) : trim(given);
    const isDefault = byDefault === undefined || inner ? isBlank(value) : isDeepStrictEqual(value, byDefault);
    if (!isDefault) kept[field.jsonName] = value;
  }
  return kept;
}

function isBlank(value: JsonValue): boolean {
  return value === "" || value === false || (typeof value === "object" && Object.keys(value ?? {}).length === 0);
}
