import { LRUCache } from "lru-cache";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import { findFeeds } from "../directory/mailbox-lookup.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { notFound } from "../directory/records.ts";
import type { Labels } from "../mailbox/message.ts";
import { findRows } from "../store/directory-queries.ts";
import { findSubscribers } from "../store/endpoint-queries.ts";
import type { Audience } from "./address.ts";

/** The feeds that a publication is for, each once, before routes have their say. */
export type CandidateFinder = (audience: Audience, labels: Labels) => Promise<Feed[]>;

/** For one call, whose publications then share their look-ups. */
export function candidateFinder(directory: Directory, caller: Caller): CandidateFinder {
  const account = caller.account.id;
  const recent = new LRUCache<string, Promise<Feed[]>>({ max: 12 });
  function once(question: object, find: () => Promise<Feed[]>): Promise<Feed[]> {
    const key = JSON.stringify(question);
    const answer = recent.get(key) ?? find();
    recent.set(key, answer);
    return answer;
  }

  async function devicesOf(sites: readonly string[]): Promise<Feed[]> {
    // Only a caller that covers all sites may learn which exist.
    if (sites.length > 0 && caller.identity.site === "") {
      const known = new Set(
        (await findRows(directory.database.sites, { account, name: sites })).map(({ name }) => name),
      );
      for (const site of sites) if (!known.has(site)) throw notFound("site", site);
    }
    return findFeeds(directory, caller, { site: sites, kind: "device" });
  }

  async function subscribersOf({ type, tags }: Labels): Promise<Feed[]> {
    return findFeeds(directory, caller, { _id: await findSubscribers(directory.database, account, type, tags) });
  }

  return async ({ names, sites, publish }, labels) => {
    const found = await Promise.all([
      once({ names }, () => findFeeds(directory, caller, { name: names })),
      once({ sites }, () => devicesOf(sites)),
      publish ? once([labels.type, labels.tags], () => subscribersOf(labels)) : [],
    ]);
    return [...new Map(found.flat().map((feed) => [feed.id, feed])).values()];
  };
}
