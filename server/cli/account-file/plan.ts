import { isDeepStrictEqual } from "node:util";
import { type DescField, type JsonObject, ScalarType } from "@bufbuild/protobuf";
import { fieldAt, valueAt } from "../fields/paths.ts";
import { describe } from "../fields/words.ts";
import { defaultsOf, isSettings, withDefaults, withoutDefaults } from "./defaults.ts";
import type { LiveAccount } from "./live-account.ts";
import type { Wanted } from "./read-file.ts";
import { type SectionName, sectionNames, sections } from "./sections.ts";

export interface Difference {
  readonly path: string;
  /** In words. Empty for none. */
  readonly from: string;
  readonly to: string;
}

export interface Change {
  readonly action: "create" | "update" | "delete";
  readonly section: SectionName;
  readonly name: string;
  /** As it is to be, without what is default. */
  readonly entry: JsonObject;
  /** Likewise, with what is default. */
  readonly inForce: JsonObject;
  readonly differences: readonly Difference[];
}

/** Endpoints are never deleted, since devices enrol without the file. */
const prunable: readonly SectionName[] = ["listeners", "routes", "topics", "sites"];

/** What would make the account as the file says. Its deletions are of what a section that the file has leaves out. */
export function plan(live: LiveAccount, wanted: Wanted): Change[] {
  const liveAccount = live.contents.account.get("");
  const defaultsNow = defaultsOf(live.server, liveAccount);
  const defaultsAfter = defaultsOf(live.server, wanted.contents.account.get("") ?? liveAccount);
  const changes: Change[] = [];

  for (const section of sectionNames) {
    for (const [name, given] of wanted.contents[section]) {
      const entry = withoutDefaults(section, given, defaultsAfter);
      const inForce = withDefaults(section, given, defaultsAfter);
      const current = live.contents[section].get(name);
      if (!current) {
        const differences = differencesOf(section, {}, entry)
          .slice(1)
          .map((each) => ({ ...each, from: "" }));
        const isNothing = section === "subscriptions" && differences.length === 0;
        if (!isNothing) changes.push({ action: "create", section, name, entry, inForce, differences });
        continue;
      }
      // A feed's setting can stay in force and yet have to change, when the account's default under it does.
      const own = differencesOf(section, withoutDefaults(section, current, defaultsNow), entry);
      const felt = differencesOf(section, withDefaults(section, current, defaultsNow), inForce);
      const differences = [...new Map([...own, ...felt].map((each) => [each.path, each])).values()];
      if (differences.length > 0) changes.push({ action: "update", section, name, entry, inForce, differences });
    }
  }

  for (const section of prunable.filter((name) => wanted.sectionPaths.has(name))) {
    for (const name of live.contents[section].keys()) {
      if (wanted.contents[section].has(name)) continue;
      changes.push({ action: "delete", section, name, entry: {}, inForce: {}, differences: [] });
    }
  }
  return changes;
}

function differencesOf(section: SectionName, before: JsonObject, after: JsonObject): Difference[] {
  const { schema, fields } = sections[section];
  return fields.flatMap(pathsOf).flatMap((path) => {
    const [from, to] = [valueAt(before, path), valueAt(after, path)];
    const field = fieldAt(schema, path);
    const unset = field.scalar === ScalarType.BOOL ? false : undefined;
    if (isDeepStrictEqual(from, to)) return [];
    return { path, from: describe(field, from ?? unset), to: describe(field, to ?? unset) };
  });
}

function pathsOf(field: DescField): string[] {
  const inner = isSettings(field) ? field.message?.fields : undefined;
  return inner?.map(({ jsonName }) => `${field.jsonName}.${jsonName}`) ?? [field.jsonName];
}
