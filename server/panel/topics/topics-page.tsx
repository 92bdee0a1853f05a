import { durationMs } from "@bufbuild/protobuf/wkt";
import { Group, NativeSelect, Text } from "@mantine/core";
import type { MailboxStats, Topic } from "@messagebox/sdk";
import { type ReactNode, useState } from "react";
import { useTopicStats, useTopics } from "../data/directory.ts";
import { useSlices } from "../data/use-pages.ts";
import { formatDuration } from "../format/durations.ts";
import { countOf, includesText } from "../format/words.ts";
import { backlogColumns, waitingIn } from "../mailboxes/backlog-columns.tsx";
import { useSite } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { Count, PausedBadge } from "../ui/badges.tsx";
import { AddButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { ErrorAlert } from "../ui/error-alert.tsx";
import { MailboxLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { SearchBox } from "../ui/search-box.tsx";
import { useCreateTopic, useTopicActions } from "./topic-actions.ts";
import { directionLabels } from "./topic-fields.ts";

type Row = Topic & { stats: MailboxStats | undefined };

/** The largest comes first, and equals stay in the order of their names. */
const orders: Record<string, (stats: MailboxStats) => number> = {
  "By name": () => 0,
  "Most waiting": waitingIn,
  "Most dead": ({ dead }) => dead,
  "Oldest message": ({ oldestAge }) => (oldestAge ? durationMs(oldestAge) : -1),
  "Most posted": ({ lastHour }) => Number(lastHour?.posted ?? 0),
};

const columns: Column<Row>[] = [
  {
    title: "Topic",
    cell: ({ name, settings }) => (
      <Group gap="xs">
        <MailboxLink topic={name} />
        <PausedBadge isPaused={settings?.paused} />
      </Group>
    ),
  },
  { title: "Direction", cell: ({ direction }) => directionLabels[direction], isMinor: true },
  {
    title: "Lifetime",
    cell: ({ settings }) => (settings?.lifetime ? formatDuration(settings.lifetime) : "–"),
    isNumeric: true,
    isMinor: true,
  },
  ...backlogColumns(({ stats }: Row) => stats),
  {
    title: "Posts, last hour",
    cell: ({ stats }) => <Count count={stats?.lastHour?.posted} />,
    isNumeric: true,
    isMinor: true,
  },
];

export function TopicsPage(): ReactNode {
  const [site] = useSite();
  return (
    <Page
      title="Topics"
      about={`Named mailboxes whose readers compete${site ? `, in the site ${site}` : ""}.`}
      actions={<AddButton onClick={useCreateTopic()}>New topic</AddButton>}
    >
      <TopicList site={site} />
    </Page>
  );
}

function TopicList({ site }: { site: string }): ReactNode {
  const [typed, setTyped] = useState("");
  const [order, setOrder] = useState("By name");
  const [topics, stats] = [useTopics(site), useTopicStats(site)];
  const actionsFor = useTopicActions();

  const statsByName = new Map(stats.data?.map((each) => [each.topic, each]));
  const weightOf = (row: Row): number => (row.stats && orders[order]?.(row.stats)) ?? 0;
  const matching = (topics.data ?? [])
    .filter(({ name }) => includesText(name, typed))
    .map((topic) => ({ ...topic, stats: statsByName.get(topic.name) }))
    .sort((a, b) => weightOf(b) - weightOf(a));
  const slice = useSlices([site, typed, order], matching);

  return (
    <>
      <Group gap="xs">
        <SearchBox label="Filter by name" value={typed} onChange={setTyped} />
        <NativeSelect
          aria-label="Order"
          data={Object.keys(orders)}
          value={order}
          onChange={(event) => setOrder(event.target.value)}
        />
        <Text size="sm" c="dimmed" ml="auto">
          {topics.data && countOf(matching.length, "topic")}
        </Text>
      </Group>
      {stats.error && !topics.error && <ErrorAlert error={stats.error} note="The counts may be out of date." />}
      <Loaded query={topics}>
        {() => (
          <DataTable
            {...slice}
            label="Topics"
            columns={columns}
            keyOf={({ name }) => name}
            actions={(topic) => <ActionMenu subject={topic.name} actions={actionsFor(topic)} isInRow />}
            empty={
              typed
                ? { title: "No topic matches", hint: "Try a shorter part of the name." }
                : {
                    title: "No topics yet",
                    hint: "Create one for each kind of message that devices and back-ends exchange.",
                  }
            }
          />
        )}
      </Loaded>
    </>
  );
}
