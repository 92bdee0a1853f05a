import { day, hour, second } from "../base/clock.ts";

export type Ordering = "none" | "byGroup" | "bySender";
export type Coalescing = "none" | "keepLatest" | "keepFirst";

export interface Settings {
  /** `Infinity` for none. */
  lifetimeMs: number;
  historyMs: number;
  keepExpiredBodies: boolean;
  keepAckedBodies: boolean;
  ackOnRead: boolean;
  leaseMs: number;
  maxFailures: number;
  minBackoffMs: number;
  maxBackoffMs: number;
  maxDeliveries: number;
  paused: boolean;
  requiredHeaders: readonly string[];
  /** Endpoint names. Empty means that the direction alone decides. */
  readers: readonly string[];
  maxDepth: number;
  /** 0 for never. */
  warnAtPercent: number;
  ordering: Ordering;
  coalescing: Coalescing;
  skipDead: boolean;
}

/** A setting that is present but undefined returns to its default. */
export type SettingsPatch = Partial<Settings>;

export const topicDefaults: Settings = {
  lifetimeMs: Infinity,
  historyMs: 7 * day,
  keepExpiredBodies: true,
  keepAckedBodies: false,
  ackOnRead: false,
  leaseMs: 60 * second,
  maxFailures: 25,
  minBackoffMs: second,
  maxBackoffMs: hour,
  maxDeliveries: 1000,
  paused: false,
  requiredHeaders: [],
  readers: [],
  maxDepth: 10_000_000,
  warnAtPercent: 75,
  ordering: "none",
  coalescing: "none",
  skipDead: false,
};

export const feedDefaults: Settings = { ...topicDefaults, lifetimeMs: 28 * day, keepExpiredBodies: false };

/** Where messages wait. */
export interface Mailbox {
  readonly kind: "topic" | "feed";
  /** Random, so that a mailbox made again under an old name is a new one. */
  readonly id: string;
  readonly account: string;
  /** Empty for the account's own. */
  readonly site: string;
  /** A topic's full name, or the name of a feed's endpoint. */
  readonly name: string;
  readonly settings: Settings;
}
