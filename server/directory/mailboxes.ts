import { day } from "../base/clock.ts";
import { feedDefaults, type Mailbox, type Settings, topicDefaults } from "../mailbox/settings.ts";
import type { AccountRecord, Direction, IdentityRecord, TopicRecord } from "../store/directory-records.ts";
import { noticesName, topicName } from "./names.ts";

export interface Topic extends Mailbox {
  readonly kind: "topic";
  readonly direction: Direction;
  readonly createdAt: number;
}

/** It has its endpoint's id, name and site. */
export interface Feed extends Mailbox {
  readonly kind: "feed";
  readonly endpoint: IdentityRecord;
}

export type AnyMailbox = Topic | Feed;

export function toTopic({
  _id,
  account,
  site,
  name,
  direction,
  settings,
  createdAt,
}: Omit<TopicRecord, "slot">): Topic {
  return {
    kind: "topic",
    id: _id,
    account,
    site,
    name,
    direction,
    createdAt,
    settings: { ...topicDefaults, ...settings },
  };
}

/** The built-in topic of an account or site, whose id it has. It takes no record and none of the account's topics. */
export function toNoticeTopic(_id: string, account: string, site: string): Topic {
  const settings = { lifetimeMs: 28 * day, keepExpiredBodies: false, warnAtPercent: 0 };
  return toTopic({
    _id,
    account,
    site,
    name: topicName(site, noticesName).full,
    direction: "toBackend",
    settings,
    createdAt: 0,
  });
}

export function isNoticeTopic({ kind, name }: Mailbox): boolean {
  return kind === "topic" && name.slice(name.indexOf("/") + 1) === noticesName;
}

export function feedSettingsOf(account: AccountRecord, endpoint: IdentityRecord | undefined): Settings {
  return { ...feedDefaults, ...account.feedSettings, ...endpoint?.feedSettings };
}

export function toFeed(account: AccountRecord, endpoint: IdentityRecord): Feed {
  const { _id, site, name } = endpoint;
  return {
    kind: "feed",
    id: _id,
    account: account._id,
    site,
    name,
    endpoint,
    settings: feedSettingsOf(account, endpoint),
  };
}
