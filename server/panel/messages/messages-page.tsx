import type { ReactNode } from "react";
import { useReach } from "../session/use-site.ts";
import { PlainButton } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { PageTabs } from "../ui/page-tabs.tsx";
import { MessageSearch } from "./message-search.tsx";
import { Owners } from "./owners.tsx";
import { RollCall } from "./roll-call.tsx";
import { usePublish } from "./send-message.ts";

export function MessagesPage(): ReactNode {
  return (
    <Page
      title="Messages"
      about={`In every topic and feed of ${useReach()}, oldest first within each. Looking takes nothing from readers.`}
      actions={<PlainButton onClick={usePublish()}>Publish to feeds</PlainButton>}
    >
      <PageTabs tabs={{ Search: <MessageSearch />, Owners: <Owners />, "Roll call": <RollCall /> }} />
    </Page>
  );
}
