import type { Settings } from "../mailbox/settings.ts";

export interface AccountRecord {
  _id: string;
  name: string;
  createTopicsOnPost?: boolean;
  feedSettings?: Partial<Settings>;
}

/** What everything with a name in an account has. */
export interface NamedRecord {
  _id: string;
  account: string;
  name: string;
  /** Empty for what belongs to the account as a whole. A site's is its own name. */
  site: string;
  createdAt: number;
}

export type SiteRecord = NamedRecord;

export type Direction = "toBackend" | "toDevice" | "request" | "any";

export interface TopicRecord extends NamedRecord {
  direction: Direction;
  /** Only what differs from the defaults. */
  settings: Partial<Settings>;
  /** Unique in the account and below the topic limit, which makes the limit hold under concurrency. */
  slot: number;
}

export interface Grant {
  topicId: string;
  post: boolean;
  read: boolean;
}

/** Whoever has a key: an endpoint or an admin. */
export interface IdentityRecord extends NamedRecord {
  kind: "device" | "backend" | "admin";
  /** Absent once revoked. */
  keyHash?: string;
  disabled?: boolean;
  grants?: Grant[];
  manageTopics?: boolean;
  feedSettings?: Partial<Settings>;
  /** These two change without an announcement, so a cached record's are stale. */
  lastSeenAt?: number;
  appVersion?: string;
}

export type EndpointKind = Exclude<IdentityRecord["kind"], "admin">;

export interface Party {
  by: "endpoint" | "site" | "kind";
  /** What is matched: the endpoint's id, the site's name, or the kind. */
  value: string;
  /** What is shown. */
  name: string;
}

/** Its site is set if both sides lie within one. */
export interface RouteRecord extends NamedRecord {
  sender: Party;
  /** Empty for any. */
  type: string;
  receiver: Party;
}

export interface Subscription {
  type: string;
  tags: string[];
}

/** Apart from its endpoint, since a list can be long and only a publication needs it. */
export interface SubscriptionsRecord {
  _id: string;
  account: string;
  list: Subscription[];
}

export interface CodeRecord extends NamedRecord {
  codeHash: string;
  /** Set if the code is for one existing device. */
  endpoint: { id: string; name: string } | null;
  maxUses: number;
  uses: number;
  /** The uses under way, so that a repeat of one is not counted again. */
  recent: { token: string; at: number }[];
  /** When it expires. */
  removeAt: Date;
}
