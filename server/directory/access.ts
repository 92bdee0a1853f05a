import { quote, Refusal } from "../base/refusal.ts";
import type { Direction, IdentityRecord } from "../store/directory-records.ts";
import type { Topic } from "./account.ts";

// Every rule on who may do what to a topic. All take an identity and a topic of the same account.

export type Use = "post" | "read";
type EndpointKind = Exclude<IdentityRecord["kind"], "admin">;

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

/** Why the identity may not use the topic so, if there is a reason. */
export function refusalToUse(identity: IdentityRecord, topic: Topic, use: Use): (() => Refusal) | undefined {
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

export function mayUse(identity: IdentityRecord, topic: Topic, use: Use): boolean {
  return refusalToUse(identity, topic, use) === undefined;
}

export function checkUse(identity: IdentityRecord, topic: Topic, use: Use): void {
  const refusal = refusalToUse(identity, topic, use);
  if (refusal) throw refusal();
}

export function isLeftOffReaders(name: string, { settings: { readers } }: Topic): boolean {
  return readers.length > 0 && !readers.includes(name);
}

export function managesTopics(identity: IdentityRecord, site: string): boolean {
  return (identity.kind === "admin" || identity.manageTopics === true) && covers(identity, site);
}

/** Whether the identity sees and operates on all of the topic's messages, not only those it sent or holds. */
export function oversees(identity: IdentityRecord, topic: Topic): boolean {
  if (managesTopics(identity, topic.site)) return true;
  if (identity.kind !== "backend" || isLeftOffReaders(identity.name, topic)) return false;
  return covers(identity, topic.site) || mayUse(identity, topic, "read");
}

/** Whether the identity has anything to do with the topic. */
export function reaches(identity: IdentityRecord, topic: Topic): boolean {
  return oversees(identity, topic) || mayUse(identity, topic, "post") || mayUse(identity, topic, "read");
}

export function checkAdmin(identity: IdentityRecord, site: string): void {
  if (identity.kind !== "admin") throw denied("this needs an admin key");
  if (!covers(identity, site)) throw denied(`this key manages only the site ${quote(identity.site)}`);
}
