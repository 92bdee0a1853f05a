import { quote, Refusal } from "../base/refusal.ts";
import type { Direction, EndpointKind, IdentityRecord } from "../store/directory-records.ts";
import type { AnyMailbox, Topic } from "./mailboxes.ts";
import { checkName } from "./names.ts";

// Every rule on who may do what to a mailbox. All take an identity and a mailbox of the same account.
// Who may post to a feed is for routes to say.

export type Use = "post" | "read";

const directions: Record<Direction, { description: string } & Record<Use, EndpointKind | "both">> = {
  toBackend: { post: "device", read: "backend", description: "devices post to it and back-ends read it" },
  toDevice: { post: "backend", read: "device", description: "back-ends post to it and devices read it" },
  request: { post: "device", read: "backend", description: "devices ask on it and back-ends respond" },
  any: { post: "both", read: "both", description: "it goes in any direction" },
};

export function denied(message: string): Refusal {
  return new Refusal("PERMISSION_DENIED", message);
}

/** Whether the identity's profile includes the site, or with an empty one the whole account. */
export function covers(identity: IdentityRecord, site: string): boolean {
  return identity.site === "" || identity.site === site;
}

/** Whether the identity may learn which topics exist in the site. */
export function knowsSite(identity: IdentityRecord, site: string): boolean {
  return site === "" || covers(identity, site);
}

/** Why the identity may not use the mailbox so, if there is a reason. */
function refusalToUse(identity: IdentityRecord, mailbox: AnyMailbox, use: Use): (() => Refusal) | undefined {
  if (mailbox.kind === "topic") return refusalToUseTopic(identity, mailbox, use);
  return use === "read" && mailbox.id === identity._id ? undefined : () => denied("only its endpoint reads a feed");
}

function refusalToUseTopic(identity: IdentityRecord, topic: Topic, use: Use): (() => Refusal) | undefined {
  const { kind } = identity;
  const direction = directions[topic.direction];
  const cannot = () => `${quote(identity.name)} cannot ${use === "post" ? "post to" : "read"} ${quote(topic.name)}`;
  if (!knowsSite(identity, topic.site)) return () => denied(`${cannot()}, which is in another site`);
  if (kind !== "admin" && direction[use] !== kind && direction[use] !== "both") {
    return () => new Refusal("WRONG_DIRECTION", `${cannot()}: ${direction.description}`);
  }
  const needsGrant = kind === "device" ? topic.direction === "any" : !covers(identity, topic.site);
  if (needsGrant && !identity.grants?.some((grant) => grant.topicId === topic.id && grant[use])) {
    return () => denied(`${cannot()} without a grant`);
  }
  if (use === "read" && isLeftOffReaders(identity.name, topic)) {
    return () => denied(`${cannot()}, which names its readers`);
  }
  return undefined;
}

export function mayUse(identity: IdentityRecord, mailbox: AnyMailbox, use: Use): boolean {
  return refusalToUse(identity, mailbox, use) === undefined;
}

export function checkUse(identity: IdentityRecord, mailbox: AnyMailbox, use: Use): void {
  const refusal = refusalToUse(identity, mailbox, use);
  if (refusal) throw refusal();
}

export function isLeftOffReaders(name: string, { settings: { readers } }: Topic): boolean {
  return readers.length > 0 && !readers.includes(name);
}

export function managesTopics(identity: IdentityRecord, site: string): boolean {
  return (identity.kind === "admin" || identity.manageTopics === true) && covers(identity, site);
}

/** Whether the identity sees and operates on all of the mailbox's messages, not only those it sent or holds. */
export function oversees(identity: IdentityRecord, mailbox: AnyMailbox): boolean {
  if (mailbox.kind === "feed") {
    return mailbox.id === identity._id || (identity.kind === "admin" && covers(identity, mailbox.site));
  }
  if (managesTopics(identity, mailbox.site)) return true;
  if (identity.kind !== "backend" || isLeftOffReaders(identity.name, mailbox)) return false;
  return covers(identity, mailbox.site) || mayUse(identity, mailbox, "read");
}

/** Whether the identity has anything to do with the mailbox. */
export function reaches(identity: IdentityRecord, mailbox: AnyMailbox): boolean {
  return oversees(identity, mailbox) || mayUse(identity, mailbox, "post") || mayUse(identity, mailbox, "read");
}

export function checkAdmin(identity: IdentityRecord, site: string): void {
  if (identity.kind !== "admin") throw denied("this needs an admin key");
  if (!covers(identity, site)) throw denied(`this key manages only the site ${quote(identity.site)}`);
}

/** The site that an admin asks about: the one that it names, or else all that it manages. */
export function managedSite(identity: IdentityRecord, typed: string): string {
  const site = typed ? checkName("the site's name", typed) : identity.site;
  checkAdmin(identity, site);
  return site;
}
