import { checkText } from "./content.ts";

/** Stands for the caller's own feed, wherever a topic can be read: `box.subscribe([feed, "jobs"], …)`. */
export const feed: unique symbol = Symbol("feed");

export type Sources = string | typeof feed | readonly (string | typeof feed)[];

export interface ReadOptions {
  /** A label for the leases. */
  owner?: string;
  /** Treats a mailbox that acks on read as any other, so that what is not handled can be given back. */
  ackLast?: boolean;
  /** Told how many messages have expired in the feed since it was last read, if any have. */
  onExpired?(count: number): void;
}

export function toMailboxes(sources: Sources): { topics: string[]; feed: boolean } {
  const all = [sources].flat();
  return {
    topics: all.filter((source) => source !== feed).map((topic) => checkText("a topic", topic)),
    feed: all.includes(feed),
  };
}
