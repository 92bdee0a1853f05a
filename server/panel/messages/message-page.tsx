import { Button, Stack, Text } from "@mantine/core";
import type { ReactNode } from "react";
import { useQuickChange } from "../data/use-change.ts";
import { useParam } from "../data/use-param.ts";
import { useRead } from "../data/use-read.ts";
import { countOf, formatCount } from "../format/words.ts";
import { Facts } from "../ui/facts.tsx";
import { MailboxLink, TextLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { Section } from "../ui/section.tsx";
import { ExactTime } from "../ui/time.tsx";
import { BodyView } from "./body-view.tsx";
import type { Found } from "./find-messages.ts";
import { messageActions } from "./message-actions.ts";
import { StateBadges } from "./message-table.tsx";
import { rollCallPath } from "./roll-call.tsx";
import { MessageTimeline } from "./timeline.tsx";

export function MessagePage(): ReactNode {
  const [id] = useParam("id");
  const query = useRead(["message", id], (box, options) => box.getMessage(id, options));
  const found = query.data;
  return (
    <Page
      title={found?.message.ref || "Message"}
      parent={{ label: "Messages", to: "/messages" }}
      about={found && <StateBadges found={found} />}
      actions={found && <Actions found={found} />}
    >
      <Loaded query={query}>
        {(loaded) => (
          <div className="halves wider-left">
            <Stack>
              <Content key={id} found={loaded} />
              <Section title="Timeline">
                <MessageTimeline events={loaded.timeline} />
              </Section>
            </Stack>
            <Section title="Details">
              <Facts facts={factsOf(loaded)} />
            </Section>
          </div>
        )}
      </Loaded>
    </Page>
  );
}

function Actions({ found }: { found: Found }): ReactNode {
  return messageActions(found, useQuickChange()).map(({ label, run, isDestructive }) => (
    <Button
      key={label}
      onClick={run}
      variant={isDestructive ? "light" : "filled"}
      color={isDestructive ? "red" : undefined}
    >
      {label}
    </Button>
  ));
}

function Content({ found: { message, bodyKept } }: { found: Found }): ReactNode {
  if (!bodyKept) {
    return (
      <Section title="Body">
        <Text size="sm" c="dimmed">
          The message has ended, and its mailbox did not keep its headers and body.
        </Text>
      </Section>
    );
  }
  return (
    <>
      <BodyView message={message} />
      {Object.keys(message.headers).length > 0 && (
        <Section title="Headers">
          <Facts facts={message.headers} />
        </Section>
      )}
    </>
  );
}

function factsOf({ message, ...info }: Found): Record<string, ReactNode> {
  const hasWaited = +message.createTime !== +message.postTime;
  return {
    Id: <code>{message.id}</code>,
    Mailbox: <MailboxLink topic={message.topic} feed={message.feed} />,
    Sender: message.sender,
    "Sender's site": message.site || undefined,
    Kind: message.isRequest && "Request",
    Type: message.type || undefined,
    Tags: message.tags.join(", ") || undefined,
    Ref: message.ref || undefined,
    Group: message.group || undefined,
    Record: message.record || undefined,
    Publication: message.publicationId !== "" && (
      <TextLink to={rollCallPath(message.publicationId)}>Roll call</TextLink>
    ),
    Size: countOf(info.size, "byte"),
    Created: hasWaited && <ExactTime time={message.createTime} />,
    Posted: <ExactTime time={message.postTime} />,
    "Ready at": info.readyTime && <ExactTime time={info.readyTime} />,
    Expires: info.expireTime && <ExactTime time={info.expireTime} />,
    "Held by": info.ownerEndpoint || undefined,
    Owner: info.owner || undefined,
    "Lease ends": info.leaseEndTime ? (
      <ExactTime time={info.leaseEndTime} />
    ) : (
      info.ownerEndpoint !== "" && "When released"
    ),
    Deliveries: formatCount(info.deliveries),
    Failures: formatCount(info.failures),
  };
}
