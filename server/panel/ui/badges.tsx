import { Badge, Text } from "@mantine/core";
import { KeyState, ListenerState, MessageState } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { formatCount, labelOf } from "../format/words.ts";

function badgeFor(
  names: Record<number, string>,
  colors: Record<string, string>,
): (props: { state: number }) => ReactNode {
  return ({ state }) => {
    const name = names[state] ?? "UNKNOWN";
    return <Badge color={colors[name] ?? "gray"}>{labelOf(name)}</Badge>;
  };
}

export const MessageBadge = badgeFor(MessageState, {
  DELAYED: "grape",
  READY: "blue",
  LEASED: "cyan",
  DEAD: "red",
  ACKED: "teal",
  EXPIRED: "orange",
});

export const KeyBadge = badgeFor(KeyState, { ACTIVE: "teal", DISABLED: "orange", REVOKED: "red" });

export const ListenerBadge = badgeFor(ListenerState, { SENDING: "teal", DOWN: "red", NO_SERVER: "orange" });

export function PausedBadge({ isPaused }: { isPaused: boolean | undefined }): ReactNode {
  return isPaused && <Badge color="orange">Paused</Badge>;
}

/** Zero recedes, so that a column shows at a glance where something is. */
export function Count({ count, isAlarming }: { count: number | bigint | undefined; isAlarming?: boolean }): ReactNode {
  const color = isAlarming ? "red" : undefined;
  return (
    <Text span inherit c={count ? color : "dimmed"}>
      {count === undefined ? "–" : formatCount(count)}
    </Text>
  );
}
