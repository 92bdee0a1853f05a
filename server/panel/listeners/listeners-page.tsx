import { Alert, Group, Paper, Stack, Switch, Text, Title } from "@mantine/core";
import { EndpointKind, type Listener, type Messagebox } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { readAll } from "../data/read-all.ts";
import { useQuickChange } from "../data/use-change.ts";
import { useSlices } from "../data/use-pages.ts";
import { type CallOptions, useRead } from "../data/use-read.ts";
import { useSite } from "../session/use-site.ts";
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
  const [site] = useSite();
  const query = useRead(["listeners", site], (box, options) => listenersOf(box, site, options));
  const { rows: listeners, paging } = useSlices([site], query.data ?? []);
  return (
    <Page
      title="Listeners"
      about={`HTTP receivers to which mailboxes are pushed${site ? `, in the site ${site}` : ""}.`}
      actions={<AddButton onClick={createListener}>New listener</AddButton>}
    >
      <Loaded query={query}>
        {() =>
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

/** A listener is in the site of its mailbox. */
async function listenersOf(box: Messagebox, site: string, options: CallOptions): Promise<Listener[]> {
  const all = await readAll(
    (page) => box.admin.listListeners(page, options),
    ({ listeners }) => listeners,
  );
  if (!site) return all;
  const backends = await readAll(
    (page) => box.admin.listEndpoints({ ...page, site, kind: EndpointKind.BACKEND }, options),
    ({ endpoints }) => endpoints.map(({ name }) => name),
  );
  return all.filter(({ topic, feed }) => topic.startsWith(`${site}/`) || backends.includes(feed));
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
