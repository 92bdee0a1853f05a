import type { JsonObject } from "@bufbuild/protobuf";
import { valueAt } from "../fields/paths.ts";
import { type Contents, type SectionName, sectionNames } from "./sections.ts";

export interface Reference {
  readonly section: "sites" | "endpoints" | "topics";
  readonly name: string;
  /** A topic's reader may be an admin key too. */
  readonly isReader?: boolean;
}

/** What an entry names, and so needs. */
export function referencesOf(section: SectionName, entry: JsonObject): Reference[] {
  const named = (target: Reference["section"], ...paths: string[]): Reference[] =>
    paths.flatMap((path) => valueAt(entry, path) || []).map((name) => ({ section: target, name: String(name) }));
  switch (section) {
    case "endpoints":
      return [...named("sites", "site"), ...((entry.grants ?? []) as JsonObject[]).map(({ topic }) => toTopic(topic))];
    case "topics":
      return [
        ...siteOf(String(entry.name)),
        ...named("endpoints", "settings.readers").map((reader) => ({ ...reader, isReader: true })),
      ];
    case "subscriptions":
      return named("endpoints", "endpoint");
    case "routes":
      return [
        ...named("sites", "sender.site", "receiver.site"),
        ...named("endpoints", "sender.endpoint", "receiver.endpoint"),
      ];
    case "listeners":
      return [...(entry.topic ? [toTopic(entry.topic)] : []), ...named("endpoints", "feed")];
    default:
      return [];
  }
}

/** With the entry that names each. */
export function endpointsNamedIn(contents: Contents): { name: string; by: string }[] {
  return sectionNames.flatMap((section) =>
    [...contents[section]].flatMap(([by, entry]) =>
      referencesOf(section, entry)
        .filter((reference) => reference.section === "endpoints")
        .map(({ name }) => ({ name, by })),
    ),
  );
}

function toTopic(name: unknown): Reference {
  return { section: "topics", name: String(name) };
}

export function siteOf(topic: string): Reference[] {
  return topic.includes("/") ? [{ section: "sites", name: topic.slice(0, topic.indexOf("/")) }] : [];
}
