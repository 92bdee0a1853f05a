import { isDeepStrictEqual } from "node:util";
import type { JsonObject } from "@bufbuild/protobuf";
import { quote } from "../../base/refusal.ts";
import { noticesName } from "../../directory/names.ts";
import { limits } from "../../mailbox/limits.ts";
import { valueAt } from "../fields/paths.ts";
import { FieldError, type Path } from "../fields/read.ts";
import { defaultsOf, isSettings, withDefaults } from "./defaults.ts";
import type { LiveAccount } from "./live-account.ts";
import type { Change } from "./plan.ts";
import type { Wanted } from "./read-file.ts";
import { type Reference, referencesOf, siteOf } from "./references.ts";
import { type Contents, emptyContents, nameOf, type SectionName, sectionNames, sections } from "./sections.ts";

const countLimits: Partial<Record<SectionName, number>> = {
  topics: limits.topicsPerAccount,
  routes: limits.routesPerAccount,
  listeners: limits.listenersPerAccount,
};

/** To change one of these would lose a key, a feed or a secret. */
const fixedFields: Partial<Record<SectionName, string[]>> = {
  endpoints: ["kind", "site"],
  listeners: ["topic", "feed"],
};

/** Finds what would be wrong with the account after the changes, before any is made. */
export function checkOutcome(live: LiveAccount, wanted: Wanted, changes: readonly Change[]): FieldError[] {
  const after = emptyContents();
  for (const section of sectionNames)
    after[section] = new Map([...live.contents[section], ...wanted.contents[section]]);
  // Topics are deleted last, so they count until the end.
  const mostTopics = after.topics.size;
  for (const { action, section, name } of changes) if (action === "delete") after[section].delete(name);

  const problems: FieldError[] = [];
  const note = (path: Path | undefined, message: string): number => problems.push(new FieldError(path ?? [], message));
  for (const section of sectionNames) {
    const count = section === "topics" ? mostTopics : after[section].size;
    const limit = countLimits[section] ?? Infinity;
    if (count > limit) note(wanted.sectionPaths.get(section), `there would be ${count}, above the limit of ${limit}`);
    for (const entry of wanted.contents[section].values()) {
      for (const message of problemsWith(section, entry, live, after)) note(wanted.entryPaths.get(entry), message);
    }
  }
  for (const [site, user] of usersOfSites(live, after)) {
    if (!live.contents.sites.has(site) || after.sites.has(site)) continue;
    note(wanted.sectionPaths.get("sites"), `the site ${quote(site)} cannot be deleted, since ${quote(user)} needs it`);
  }
  return problems;
}

function* problemsWith(section: SectionName, entry: JsonObject, live: LiveAccount, after: Contents): Generator<string> {
  const name = nameOf(section, entry);
  const before = live.contents[section].get(name);
  if (section === "endpoints" && live.adminKeys.has(name)) yield `${quote(name)} is the name of an admin key`;
  const fixed = before && fixedFields[section]?.find((field) => (before[field] || "") !== (entry[field] || ""));
  if (fixed) yield `the ${fixed} of ${quote(name)} cannot be changed; delete it first, or use another name`;

  // What it names already may be out of sight: a deleted reader, or an account topic to a site manager.
  const unseen = (before ? referencesOf(section, before) : []).filter((old) => !exists(old, live, live.contents));
  for (const reference of referencesOf(section, entry)) {
    if (exists(reference, live, after) || unseen.some((old) => isDeepStrictEqual(old, reference))) continue;
    yield `there would be no ${sections[reference.section].noun} ${quote(reference.name)}`;
  }

  const inForce = withDefaults(section, entry, defaultsOf(live.server, after.account.get("")));
  for (const { jsonName } of sections[section].fields.filter(isSettings)) {
    const { ordering, coalescing } = inForce[jsonName] as JsonObject;
    if (ordering !== "ORDERING_NONE" && coalescing !== "COALESCING_NONE")
      yield "a mailbox is either ordered or coalescing";
  }
  if (section !== "listeners") return;
  const packagers = live.server.packagers as string[];
  if (!packagers.includes(String(inForce.packager))) yield `the packager must be one of ${packagers.join(", ")}`;
  if (!before) yield* problemsWithMailbox(entry, after);
}

function* problemsWithMailbox(listener: JsonObject, after: Contents): Generator<string> {
  const field = listener.topic ? "topic" : "feed";
  const name = String(listener[field]);
  const mailbox = after[listener.topic ? "topics" : "endpoints"].get(name) ?? {};
  if (
    ["DIRECTION_TO_DEVICE", "DIRECTION_REQUEST"].includes(String(mailbox.direction)) ||
    mailbox.kind === "ENDPOINT_KIND_DEVICE"
  ) {
    yield `${quote(name)} is for devices or requests, and cannot have a listener`;
  }
  if ((valueAt(mailbox, "settings.readers") as string[] | undefined)?.length) {
    yield `${quote(name)} names its readers, and so refuses a listener`;
  }
  const rival = [...after.listeners.values()].find((other) => other !== listener && other[field] === name);
  if (rival) yield `${quote(name)} also has the listener ${quote(String(rival.name))}, and can have only one`;
}

function exists({ section, name, isReader }: Reference, live: LiveAccount, after: Contents): boolean {
  if (section === "topics" && name.split("/").at(-1) === noticesName) {
    return siteOf(name).every((site) => after.sites.has(site.name));
  }
  return after[section].has(name) || (isReader === true && live.adminKeys.has(name));
}

/** For each site that anything needs, the name of one such thing. */
function usersOfSites({ adminKeys }: LiveAccount, after: Contents): Map<string, string> {
  const users = new Map([...adminKeys].map(([name, { site }]) => [String(site), name]));
  for (const section of sectionNames) {
    for (const [name, entry] of after[section]) {
      for (const reference of referencesOf(section, entry))
        if (reference.section === "sites") users.set(reference.name, name);
    }
  }
  return users;
}
