import { invalid, quote } from "../base/refusal.ts";
import { checkLimit } from "../mailbox/limits.ts";

/** Returns the name in its one stored form, however its accents were typed. */
export function checkName(what: string, typed: string): string {
  if (typed === "") throw invalid(`${what} must not be empty`);
  const name = typed.normalize("NFC");
  checkLimit(`bytes in ${what}`, Buffer.byteLength(name), "nameBytes");
  const problem = problemWith(name);
  if (problem) throw invalid(`${what} ${quote(name)} ${problem}`);
  return name;
}

function problemWith(name: string): string | undefined {
  if (name.includes("/")) return 'must not contain "/"';
  if (/\p{Cc}/u.test(name)) return "must not contain control characters";
  if (name !== name.trim()) return "must not start or end with a space";
  if (name === "." || name === "*" || name.startsWith("$")) return "is reserved";
  return undefined;
}

export const everySite = "*";
export const noticesName = "$notices";

export interface TopicName {
  /** Empty for the account's topic, and `everySite` for a pattern. */
  readonly site: string;
  readonly local: string;
  readonly full: string;
}

export function topicName(site: string, local: string): TopicName {
  return { site, local, full: site ? `${site}/${local}` : local };
}

/** Accepts the pattern for every site and the topics of notices too, which only reading calls may use. */
export function parseTopicPattern(typed: string, callerSite: string): TopicName {
  const slash = typed.indexOf("/");
  const rest = typed.slice(slash + 1);
  const local = rest === noticesName ? rest : checkName("the topic's name", rest);
  if (slash < 0) return topicName("", local);
  const site = typed.slice(0, slash);
  if (site === everySite) return topicName(everySite, local);
  if (site !== ".") return topicName(checkName("the site's name", site), local);
  if (!callerSite) throw invalid(`${quote(typed)} means the caller's own site, but this key has none`);
  return topicName(callerSite, local);
}

export function parseTopicName(typed: string, callerSite: string): TopicName {
  const name = parseTopicPattern(typed, callerSite);
  if (name.site === everySite) throw invalid(`${quote(typed)} stands for many topics; name one`);
  if (name.local === noticesName) throw invalid(`${quote(typed)} is reserved for notices, and can only be read`);
  return name;
}
