import { Text, Timeline } from "@mantine/core";
import { EventKind, type MessageInfo } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { labelOf } from "../format/words.ts";
import { ExactTime } from "../ui/time.tsx";

const colors: Partial<Record<EventKind, string>> = {
  [EventKind.FAILED]: "orange",
  [EventKind.EXPIRED]: "orange",
  [EventKind.DIED]: "red",
  [EventKind.ACKED]: "teal",
};

export function MessageTimeline({ events }: { events: MessageInfo["timeline"] }): ReactNode {
  return (
    <Timeline active={events.length} bulletSize={14} lineWidth={2}>
      {events.map(({ kind, time, endpoint, owner, error }, index) => (
        <Timeline.Item
          key={index}
          color={colors[kind]}
          title={labelOf(EventKind[kind] ?? "UNKNOWN")}
          fz="sm"
          mt={index && "md"}
        >
          <Text size="xs" c="dimmed">
            {time && <ExactTime time={time} />}
            {endpoint && ` · ${kind === EventKind.DELIVERED ? "to" : "by"} ${endpoint}`}
            {owner && ` as ${owner}`}
          </Text>
          {error && <Text size="sm">{error}</Text>}
        </Timeline.Item>
      ))}
    </Timeline>
  );
}
