import { invalid } from "../base/refusal.ts";
import { checkName } from "../directory/names.ts";
import { checkLimit } from "../mailbox/limits.ts";
import type { NewMessage } from "./draft.ts";

/** The feeds that a publication is for. The names are sorted, so that their order is no part of its key. */
export interface Audience {
  readonly names: readonly string[];
  readonly sites: readonly string[];
  readonly publish: boolean;
}

export type Address = { readonly topic: string } | { readonly endpoint: string } | Audience;

/** A message for one endpoint goes straight into its feed, as one for a topic does. Any other is a publication. */
export function addressOf({ topic, to, toSites, publish, type, isRequest, owner }: NewMessage): Address {
  const isForFeeds = to.length > 0 || toSites.length > 0 || publish;
  if (isForFeeds === (topic !== "")) throw invalid("give either a topic, or any of to, to_sites and publish");
  if (!isForFeeds) return { topic };
  const names = checkNames("to", "an endpoint's name", to);
  const sites = checkNames("to_sites", "a site's name", toSites);
  if (names.length === 1 && names[0] && sites.length === 0 && !publish) return { endpoint: names[0] };
  if (publish && !type) throw invalid("a published message needs a type, which subscription lists match");
  if (isRequest || owner) {
    throw invalid(`a message with ${isRequest ? "a response" : "an owner"} goes to a topic or to one endpoint`);
  }
  return { names, sites, publish };
}

function checkNames(field: string, what: string, typed: readonly string[]): string[] {
  checkLimit(`names in ${field}`, typed.length, "batchItems");
  return [...new Set(typed.map((name) => checkName(what, name)))].sort();
}
