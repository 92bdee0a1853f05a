import type { ReactNode } from "react";
import { useRead } from "../data/use-read.ts";
import { MessageSearch } from "../messages/message-search.tsx";
import { Owners } from "../messages/owners.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { PageTabs } from "../ui/page-tabs.tsx";
import { BacklogTiles } from "./backlog-tiles.tsx";
import { LiveMessages } from "./live-messages.tsx";
import { type Mailbox, selectionOf } from "./mailbox.ts";
import { TrafficTable } from "./traffic-table.tsx";

/** What a topic's page and a feed's have in common. */
export function MailboxView({
  mailbox,
  moreTabs,
}: {
  mailbox: Mailbox;
  moreTabs: Record<string, ReactNode>;
}): ReactNode {
  const query = useRead(["stats", mailbox], (box, options) => box.mailbox.getStats(selectionOf(mailbox), options));
  const stats = query.data?.mailboxes[0];
  return (
    <>
      <Loaded query={query}>{() => stats && <BacklogTiles backlog={stats} mailbox={mailbox} />}</Loaded>
      <PageTabs
        tabs={{
          Messages: <MessageSearch mailbox={mailbox} />,
          Live: <LiveMessages mailbox={mailbox} />,
          Traffic: stats && <TrafficTable stats={stats} />,
          Owners: <Owners mailbox={mailbox} />,
          ...moreTabs,
        }}
      />
    </>
  );
}
