import { Button, Group } from "@mantine/core";
import { type Endpoint, EndpointKind } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useParam } from "../data/use-param.ts";
import { useRead } from "../data/use-read.ts";
import { MailboxView } from "../mailboxes/mailbox-view.tsx";
import { sendTestMessage } from "../messages/send-message.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { KeyBadge, PausedBadge } from "../ui/badges.tsx";
import { pathTo, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { Ago } from "../ui/time.tsx";
import { listOf, useEndpointActions } from "./endpoint-actions.ts";
import { FeedSettings, Grants, Subscriptions } from "./profile.tsx";

export function EndpointPage(): ReactNode {
  const [name] = useParam("name");
  const query = useRead(["endpoint", name], (box, options) => box.admin.getEndpoint({ name }, options));
  const actionsFor = useEndpointActions();
  const endpoint = query.data?.endpoint;
  const actions = endpoint && (
    <>
      <Button onClick={() => sendTestMessage({ feed: name })}>Send a test message</Button>
      <ActionMenu subject={name} actions={actionsFor(endpoint)} />
    </>
  );
  const moreTabs = endpoint && {
    Subscriptions: <Subscriptions endpoint={name} />,
    Grants: <Grants endpoint={endpoint} />,
    Settings: <FeedSettings endpoint={endpoint} />,
  };
  return (
    <Page
      key={name}
      title={name}
      parent={listOf(endpoint?.kind)}
      about={endpoint && <Summary endpoint={endpoint} />}
      actions={actions}
    >
      <Loaded query={query}>{() => moreTabs && <MailboxView mailbox={{ feed: name }} moreTabs={moreTabs} />}</Loaded>
    </Page>
  );
}

function Summary({ endpoint }: { endpoint: Endpoint }): ReactNode {
  const { name, kind, site, keyState, feedSettings, lastSeenTime, appVersion } = endpoint;
  return (
    <Group gap="xs">
      <KeyBadge state={keyState} />
      <PausedBadge isPaused={feedSettings?.paused} />
      <span>
        {kind === EndpointKind.DEVICE ? "Device in" : "Back-end for"} {site || "all sites"} · Last seen:{" "}
        <Ago time={lastSeenTime} />
        {appVersion && ` · App ${appVersion}`} ·{" "}
        <TextLink to={pathTo("messages", { sender: name })}>What it sent</TextLink>
      </span>
    </Group>
  );
}
