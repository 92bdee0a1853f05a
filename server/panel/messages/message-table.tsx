import { Badge, Group } from "@mantine/core";
import type { ReactNode } from "react";
import { useQuickChange } from "../data/use-change.ts";
import type { Paging } from "../data/use-pages.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { Count, MessageBadge } from "../ui/badges.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import type { EmptyProps } from "../ui/empty.tsx";
import { MailboxLink, pathTo, TextLink } from "../ui/links.tsx";
import { Ago } from "../ui/time.tsx";
import type { Found } from "./find-messages.ts";
import { messageActions } from "./message-actions.ts";

interface MessageTableProps {
  rows: readonly Found[];
  showsMailbox: boolean;
  empty: EmptyProps;
  paging: Paging;
}

const mailboxColumn: Column<Found> = {
  title: "Mailbox",
  cell: ({ message: { topic, feed } }) => <MailboxLink topic={topic} feed={feed} />,
  isMinor: true,
};

const columns: Column<Found>[] = [
  {
    title: "Message",
    cell: ({ message: { id, ref } }) => <TextLink to={pathTo("message", { id })}>{ref || shortId(id)}</TextLink>,
  },
  { title: "State", cell: (found) => <StateBadges found={found} /> },
  mailboxColumn,
  { title: "Sender", cell: ({ message }) => message.sender, isMinor: true },
  { title: "Type", cell: ({ message }) => message.type, isMinor: true },
  { title: "Failures", cell: ({ failures }) => <Count count={failures} isAlarming />, isNumeric: true, isMinor: true },
  { title: "Posted", cell: ({ message }) => <Ago time={message.postTime} />, isNumeric: true },
];

export function MessageTable({ showsMailbox, ...table }: MessageTableProps): ReactNode {
  const change = useQuickChange();

  function menuFor(found: Found): ReactNode {
    const actions = messageActions(found, change);
    return (
      actions.length > 0 && <ActionMenu subject={found.message.ref || found.message.id} actions={actions} isInRow />
    );
  }

  return (
    <DataTable
      {...table}
      label="Messages"
      columns={columns.filter((column) => showsMailbox || column !== mailboxColumn)}
      keyOf={({ message }) => message.id}
      actions={menuFor}
    />
  );
}

export function StateBadges({ found: { state, blocked } }: { found: Found }): ReactNode {
  return (
    <Group gap={4}>
      <MessageBadge state={state} />
      {blocked && (
        <Badge color="gray" title="It waits behind an earlier message of its group or record.">
          Blocked
        </Badge>
      )}
    </Group>
  );
}

/** The ids of one mailbox start alike. */
function shortId(id: string): ReactNode {
  return <span style={{ whiteSpace: "nowrap" }}>…{id.slice(-10)}</span>;
}
