import type { Settings } from "../mailbox/settings.ts";

export interface AccountRecord {
  _id: string;
  name: string;
  createTopicsOnPost?: boolean;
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
}
