import { Button, Group } from "@mantine/core";
import type { Topic } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useParam } from "../data/use-param.ts";
import { useRead } from "../data/use-read.ts";
import { describeValues } from "../forms/field.ts";
import { MailboxView } from "../mailboxes/mailbox-view.tsx";
import { ActionMenu } from "../ui/action-menu.tsx";
import { PausedBadge } from "../ui/badges.tsx";
import { SectionButton } from "../ui/buttons.tsx";
import { Facts } from "../ui/facts.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { Section } from "../ui/section.tsx";
import { editTopic, sendToTopic, useTopicActions } from "./topic-actions.ts";
import { directionLabels, topicFields } from "./topic-fields.ts";

export function TopicPage(): ReactNode {
  const [name] = useParam("name");
  const query = useRead(["topic", name], (box, options) => box.admin.getTopic({ name }, options));
  const actionsFor = useTopicActions();
  const topic = query.data?.topic;
  return (
    <Page
      key={name}
      title={name}
      parent={{ label: "Topics", to: "/topics" }}
      about={
        topic && (
          <Group gap="xs">
            {directionLabels[topic.direction]}
            <PausedBadge isPaused={topic.settings?.paused} />
          </Group>
        )
      }
      actions={
        topic && (
          <>
            <Button onClick={() => sendToTopic(topic)}>Send a test message</Button>
            <ActionMenu subject={name} actions={actionsFor(topic)} />
          </>
        )
      }
    >
      <Loaded query={query}>
        {() =>
          topic && <MailboxView mailbox={{ topic: name }} moreTabs={{ Settings: <TopicSettings topic={topic} /> }} />
        }
      </Loaded>
    </Page>
  );
}

function TopicSettings({ topic }: { topic: Topic }): ReactNode {
  return (
    <Section title="Settings" actions={<SectionButton onClick={() => editTopic(topic)}>Edit</SectionButton>}>
      <Facts facts={describeValues(topicFields, { ...topic.settings, direction: topic.direction })} />
    </Section>
  );
}
