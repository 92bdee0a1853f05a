import type { MailboxStats, Site, Topic } from "@messagebox/sdk";
import type { UseQueryResult } from "@tanstack/react-query";
import { readAll } from "./read-all.ts";
import { useRead } from "./use-read.ts";

/** For lists that only people change. */
const slowly = { refetchInterval: 30_000 };

export function useSites(): UseQueryResult<Site[]> {
  return useRead(
    ["sites"],
    (box, options) =>
      readAll(
        (page) => box.admin.listSites(page, options),
        ({ sites }) => sites,
      ),
    slowly,
  );
}

export function useTopics(site: string): UseQueryResult<Topic[]> {
  return useRead(
    ["topics", site],
    (box, options) =>
      readAll(
        (page) => box.admin.listTopics({ ...page, site }, options),
        ({ topics }) => topics,
      ),
    slowly,
  );
}

export function useTopicStats(site: string): UseQueryResult<MailboxStats[]> {
  return useRead(["topic stats", site], (box, options) =>
    readAll(
      (page) => box.mailbox.getStats(page, options),
      ({ mailboxes }) => mailboxes.filter(({ topic }) => !site || topic.startsWith(`${site}/`)),
    ),
  );
}
