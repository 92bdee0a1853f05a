import { Button, Group } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { type Endpoint, EndpointKind } from "@messagebox/sdk";
import { QrCode } from "lucide-react";
import { type ReactNode, useState } from "react";
import { usePages } from "../data/use-pages.ts";
import { useSite } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { Count, KeyBadge, PausedBadge } from "../ui/badges.tsx";
import { AddButton, PlainButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import type { EmptyProps } from "../ui/empty.tsx";
import { EndpointLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { PageTabs } from "../ui/page-tabs.tsx";
import { SearchBox } from "../ui/search-box.tsx";
import { Ago } from "../ui/time.tsx";
import { listOf, useCreateEndpoint, useEndpointActions } from "./endpoint-actions.ts";
import { useEnrol } from "./enrolment.tsx";
import { EnrolmentCodes } from "./enrolment-codes.tsx";

const columns: Column<Endpoint>[] = [
  {
    title: "Name",
    cell: ({ name, feedSettings }) => (
      <Group gap="xs">
        <EndpointLink name={name} />
        <PausedBadge isPaused={feedSettings?.paused} />
      </Group>
    ),
  },
  { title: "Site", cell: ({ site }) => site || "All sites", isMinor: true },
  { title: "Key", cell: ({ keyState }) => <KeyBadge state={keyState} />, isMinor: true },
  { title: "App version", cell: ({ appVersion }) => appVersion || "–", isMinor: true },
  { title: "Last seen", cell: ({ lastSeenTime }) => <Ago time={lastSeenTime} />, isNumeric: true },
  { title: "Backlog", cell: ({ backlog }) => <Count count={backlog} />, isNumeric: true },
];

export function DevicesPage(): ReactNode {
  const [site] = useSite();
  const empty = { title: "No devices yet", hint: "Enrol one by QR code, or create one and give it its key." };
  return (
    <Page
      title="Devices"
      about={`Each has a key and a feed${site ? `, in the site ${site}` : ""}.`}
      actions={
        <>
          <PlainButton onClick={useCreateEndpoint(EndpointKind.DEVICE)}>New device</PlainButton>
          <Button leftSection={<QrCode size={16} />} onClick={useEnrol()}>
            Enrol devices
          </Button>
        </>
      }
    >
      <PageTabs
        tabs={{
          Devices: <EndpointList kind={EndpointKind.DEVICE} empty={empty} />,
          "Enrolment codes": <EnrolmentCodes />,
        }}
      />
    </Page>
  );
}

export function BackendsPage(): ReactNode {
  const [site] = useSite();
  return (
    <Page
      title="Back-ends"
      about={
        site ? `Those that cover only the site ${site}.` : "Each has a key and a feed, and covers one site or all."
      }
      actions={<AddButton onClick={useCreateEndpoint(EndpointKind.BACKEND)}>New back-end</AddButton>}
    >
      <EndpointList
        kind={EndpointKind.BACKEND}
        empty={{ title: "No back-ends yet", hint: "Create one for each system that exchanges messages with devices." }}
      />
    </Page>
  );
}

function EndpointList({ kind, empty }: { kind: EndpointKind; empty: EmptyProps }): ReactNode {
  const [site] = useSite();
  const [typed, setTyped] = useState("");
  const [namePrefix] = useDebouncedValue(typed.trim(), 200);
  const actionsFor = useEndpointActions();
  const { query, paging } = usePages(["endpoints", kind, site, namePrefix], (box, page, options) =>
    box.admin.listEndpoints({ ...page, kind, site, namePrefix }, options),
  );
  return (
    <>
      <Group>
        <SearchBox label="Name starts with" value={typed} onChange={setTyped} />
      </Group>
      <Loaded query={query}>
        {({ endpoints }) => (
          <DataTable
            label={listOf(kind).label}
            columns={columns}
            rows={endpoints}
            keyOf={({ name }) => name}
            actions={(endpoint) => <ActionMenu subject={endpoint.name} actions={actionsFor(endpoint)} isInRow />}
            paging={paging}
            empty={namePrefix ? { title: "No name starts so", hint: "Upper and lower case differ." } : empty}
          />
        )}
      </Loaded>
    </>
  );
}
