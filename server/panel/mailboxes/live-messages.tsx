import { Badge, Group, Text } from "@mantine/core";
import { useQueryClient } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { useRead } from "../data/use-read.ts";
import { SectionButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { pathTo, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { ExactTime } from "../ui/time.tsx";
import type { Mailbox } from "./mailbox.ts";
import { look, maxSightings, type Sighting, type Watch } from "./watch.ts";

const columns: Column<Sighting>[] = [
  {
    title: "Posted",
    cell: ({ id, postTime }) => (
      <TextLink to={pathTo("message", { id })}>
        <ExactTime time={postTime} />
      </TextLink>
    ),
  },
  { title: "Sender", cell: ({ sender }) => sender, isMinor: true },
  { title: "Type", cell: ({ type }) => type, isMinor: true },
  { title: "Body", cell: ({ preview }) => <code>{preview}</code> },
];

export function LiveMessages({ mailbox }: { mailbox: Mailbox }): ReactNode {
  const [isWatching, setWatching] = useState(true);
  const client = useQueryClient();
  const key = ["watch", mailbox];
  const query = useRead<Watch>(key, (box, options) => look(box, mailbox, client.getQueryData(key), options), {
    enabled: isWatching,
    refetchInterval: 1000,
    gcTime: 0,
  });
  return (
    <Loaded query={query}>
      {({ sightings, hasGaps }) => (
        <>
          <Group gap="xs">
            <Badge variant="dot" color={isWatching ? "teal" : "gray"}>
              {isWatching ? "Watching" : "Stopped"}
            </Badge>
            <Text size="sm" c="dimmed" flex="1 1 12rem">
              The latest {maxSightings} posts. Watching takes nothing from readers.{" "}
              {hasGaps && <b>Posts came faster than this list reads. The Messages tab has them all.</b>}
            </Text>
            <SectionButton onClick={() => setWatching(!isWatching)}>{isWatching ? "Stop" : "Go on"}</SectionButton>
          </Group>
          <DataTable
            label="Live messages"
            columns={columns}
            rows={sightings}
            keyOf={({ id }) => id}
            empty={{ title: "Nothing posted yet", hint: "Messages appear here as they arrive." }}
          />
        </>
      )}
    </Loaded>
  );
}
