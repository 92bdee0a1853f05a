import { Stack } from "@mantine/core";
import type { ReactNode } from "react";
import { usePages } from "../data/use-pages.ts";
import { type Mailbox, selectionOf } from "../mailboxes/mailbox.ts";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { MailboxLink, pathTo, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";

interface Owner {
  owner: string;
  endpoint: string;
  topics: string[];
  feeds: string[];
}

const columns: Column<Owner>[] = [
  { title: "Owner", cell: ({ owner }) => <TextLink to={pathTo("messages", { owner })}>{owner}</TextLink> },
  { title: "Endpoint", cell: ({ endpoint }) => endpoint },
  {
    title: "Holds messages in",
    cell: ({ topics, feeds }) => (
      <Stack gap={0}>
        {topics.map((topic) => (
          <MailboxLink key={topic} topic={topic} />
        ))}
        {feeds.map((feed) => (
          <MailboxLink key={feed} feed={feed} />
        ))}
      </Stack>
    ),
  },
];

export function Owners({ mailbox }: { mailbox?: Mailbox }): ReactNode {
  const { query, paging } = usePages(["owners", mailbox], (box, page, options) =>
    box.mailbox.listOwners({ ...page, ...selectionOf(mailbox ?? {}) }, options),
  );
  return (
    <Loaded query={query}>
      {({ owners }) => (
        <DataTable
          label="Owners"
          columns={columns}
          rows={owners}
          keyOf={({ owner, endpoint }) => `${endpoint}/${owner}`}
          paging={paging}
          empty={{ title: "No owners", hint: "A reader that holds messages under an owner label is listed here." }}
        />
      )}
    </Loaded>
  );
}
