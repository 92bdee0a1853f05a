import { Alert, Group, Paper, Stack, Switch, Text, Title } from "@mantine/core";
import type { Listener } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useQuickChange } from "../data/use-change.ts";
import { usePages } from "../data/use-pages.ts";
import { useReach } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { Count, ListenerBadge } from "../ui/badges.tsx";
import { AddButton } from "../ui/buttons.tsx";
import { Pager } from "../ui/data-table.tsx";
import { Empty } from "../ui/empty.tsx";
import { Facts } from "../ui/facts.tsx";
import { MailboxLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { Ago } from "../ui/time.tsx";
import { createListener, listenerActions, switchCapturing, switchSending } from "./listener-actions.tsx";

export function ListenersPage(): ReactNode {
  const { query, paging } = usePages(["listeners"], (box, page, options) => box.admin.listListeners(page, options));
  return (
    <Page
      title="Listeners"
      about={`HTTP receivers to which mailboxes are pushed, for ${useReach()}.`}
      actions={<AddButton onClick={createListener}>New listener</AddButton>}
    >
      <Loaded query={query}>
        {({ listeners }) =>
          listeners.length > 0 ? (
            <div className="halves">
              {listeners.map((listener) => (
                <ListenerCard key={listener.name} listener={listener} />
              ))}
            </div>
          ) : (
            <Paper>
              <Empty
                title="No listeners yet"
                hint="A listener pushes a topic or a back-end's feed to a URL, so that nothing has to poll."
              />
            </Paper>
          )
        }
      </Loaded>
      <Pager {...paging} />
    </Page>
  );
}

function ListenerCard({ listener }: { listener: Listener }): ReactNode {
  const { name, topic, feed, url, packager, capturing, sending, status } = listener;
  const change = useQuickChange();
  return (
    <Paper component="section" aria-label={name} p="md">
      <Stack gap="sm">
        <Group gap="xs" wrap="nowrap">
          <Title order={2}>{name}</Title>
          <Group flex={1}>{status && <ListenerBadge state={status.state} />}</Group>
          <ActionMenu subject={name} actions={listenerActions(listener, change)} isInRow />
        </Group>
        <Facts
          facts={{
            Mailbox: <MailboxLink topic={topic} feed={feed} />,
            URL: url,
            Packager: packager,
            Backlog: <Count count={status?.backlog} />,
            "Dead letters": <Count count={status?.dead} isAlarming />,
            "Last success": <Ago time={status?.lastSuccessTime} />,
            "Went down": status?.downTime && <Ago time={status.downTime} />,
            "Next try": status?.nextTryTime && <Ago time={status.nextTryTime} />,
          }}
        />
        {status?.lastError && (
          <Alert color={status.downTime ? "red" : "gray"} p="xs" role="note">
            <Text size="xs" c="dimmed">
              Last error, <Ago time={status.lastErrorTime} />
            </Text>
            {status.lastError}
          </Alert>
        )}
        <Group gap="xl">
          <Switch label="Capturing" checked={capturing} onChange={() => switchCapturing(listener, change)} />
          <Switch label="Sending" checked={sending} onChange={() => switchSending(listener, change)} />
        </Group>
      </Stack>
    </Paper>
  );
}
