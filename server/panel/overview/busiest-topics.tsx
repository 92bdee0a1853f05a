import type { MailboxStats } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useTopicStats } from "../data/directory.ts";
import { backlogColumns, waitingIn } from "../mailboxes/backlog-columns.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { MailboxLink, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";

const shown = 5;

const columns: Column<MailboxStats>[] = [
  { title: "Topic", cell: ({ topic }) => <MailboxLink topic={topic} /> },
  ...backlogColumns((stats: MailboxStats) => stats),
];

export function BusiestTopics({ site }: { site: string }): ReactNode {
  return (
    <Section title="Backlog by topic" actions={<TextLink to="/topics">All topics</TextLink>}>
      <Loaded query={useTopicStats(site)}>
        {(all) => (
          <DataTable
            label="Backlog by topic"
            columns={columns}
            rows={all
              .filter((stats) => stats.dead + waitingIn(stats) > 0)
              .sort((a, b) => b.dead - a.dead || waitingIn(b) - waitingIn(a))
              .slice(0, shown)}
            keyOf={({ topic }) => topic}
            empty={{ title: "No backlog", hint: "No topic has a waiting or dead message." }}
          />
        )}
      </Loaded>
    </Section>
  );
}
