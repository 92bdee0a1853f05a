import { LRUCache } from "lru-cache";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import { findFeeds, findMailbox } from "../directory/mailbox-lookup.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { notFound } from "../directory/records.ts";
import type { Labels } from "../mailbox/message.ts";
import { findRows } from "../store/directory-queries.ts";
import { findSubscribers } from "../store/endpoint-queries.ts";
import type { Audience } from "./address.ts";

/** The feeds that a publication is for, each once, before routes have their say. */
export type CandidateFinder = (audience: Audience, labels: Labels) => Promise<Feed[]>;

/** Every call that needs the cache brought up to date waits behind a load. */
const endpointsPerLoad = 1000;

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
    const { cache, database } = directory;
    // Once it has caught up, the cache is as current as the database, and it spares reading a fleet for each publication.
    const [ids] = await Promise.all([findSubscribers(database, account, type, tags), cache.catchUp()]);
    const feeds: Feed[] = [];
    for (let from = 0; from < ids.length; from += endpointsPerLoad) {
      const page = ids.slice(from, from + endpointsPerLoad).map((id) => findMailbox(directory, account, id));
      for (const mailbox of await Promise.all(page)) if (mailbox?.kind === "feed") feeds.push(mailbox);
    }
    return feeds;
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
