import type { DescField, JsonObject, JsonValue } from "@bufbuild/protobuf";
import { DurationSchema } from "@bufbuild/protobuf/wkt";
import { Document, visit } from "yaml";
import { AdminService, type Messagebox } from "../../../sdk/node.ts";
import { day, hour, minute, second } from "../../base/clock.ts";
import { quote } from "../../base/refusal.ts";
import { listEntries } from "../admin/invoke.ts";
import { nestedSchemaOf } from "../fields/paths.ts";
import { enumWord, jsonDurationMs } from "../fields/words.ts";
import { harmless, harmlessLines } from "../terminal/harmless.ts";
import { note } from "../terminal/output.ts";
import { defaultsOf, withoutDefaults } from "./defaults.ts";
import { readLiveAccount, readSubscriptions } from "./live-account.ts";
import { endpointsNamedIn } from "./references.ts";
import { type SectionName, sectionNames, sections } from "./sections.ts";

const units = Object.entries({ d: day, h: hour, m: minute, s: second });

/** The file's contents, in the words that people type. */
export async function exportAccount(box: Messagebox): Promise<JsonObject> {
  const live = await readLiveAccount(box);
  const { contents } = live;
  const defaults = defaultsOf(live.server, contents.account.get(""));

  const named = endpointsNamedIn(contents);
  const needed = new Set(named.map(({ name }) => name));
  // Devices enrol themselves, which a name that exists would hinder. So only those that the file needs go in.
  for await (const endpoint of listEntries(box, AdminService.method.listEndpoints)) {
    const name = String(endpoint.name);
    const { kind, grants, feedSettings } = withoutDefaults("endpoints", endpoint, defaults);
    const isPlainDevice = kind === "ENDPOINT_KIND_DEVICE" && !grants && !feedSettings;
    if (!isPlainDevice || needed.has(name)) contents.endpoints.set(name, endpoint);
  }
  for (const { name, by } of named.filter(({ name }) => !contents.endpoints.has(name))) {
    note(`${quote(by)} names ${quote(name)}, which is no endpoint; another account will lack it.`);
  }
  await readSubscriptions(box, live, contents.endpoints.keys());

  const wordsOf = (section: SectionName): JsonObject[] =>
    [...contents[section].values()].map((entry) =>
      toWords(sections[section].fields, withoutDefaults(section, entry, defaults)),
    );
  return {
    ...Object.fromEntries(sectionNames.map((section) => [section, wordsOf(section)])),
    account: wordsOf("account")[0] ?? {},
    subscriptions: wordsOf("subscriptions").filter(({ subscriptions }) => subscriptions),
  };
}

export function toYaml(file: JsonObject): string {
  // Other tools read YAML 1.1, in which `no` needs its quotes.
  const document = new Document(file, { compat: "yaml-1.1", aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, scalar) {
      if (typeof scalar.value === "string" && harmless(scalar.value) !== scalar.value) scalar.type = "QUOTE_DOUBLE";
    },
  });
  return harmlessLines(document.toString({ lineWidth: 0, doubleQuotedAsJSON: true }));
}

function toWords(fields: readonly DescField[], entry: JsonObject): JsonObject {
  const present = fields.filter(({ jsonName }) => jsonName in entry);
  return Object.fromEntries(present.map((field) => [field.jsonName, toWord(field, entry[field.jsonName] ?? null)]));
}

function toWord(field: DescField, value: JsonValue): JsonValue {
  if (Array.isArray(value)) return value.map((item) => toWord(field, item));
  if (field.enum) return enumWord(field, value);
  if (field.message === DurationSchema) return inLargestUnit(jsonDurationMs(value));
  const nested = nestedSchemaOf(field);
  return nested ? toWords(nested.fields, value as JsonObject) : value;
}

/** Exact, and in one unit, so that it reads back the same. */
function inLargestUnit(ms: number): string {
  const [unit, size] = units.find(([, size]) => ms >= size && ms % size === 0) ?? ["ms", 1];
  return `${ms / size}${unit}`;
}
