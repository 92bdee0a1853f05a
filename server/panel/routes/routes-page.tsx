import type { Route } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { usePages } from "../data/use-pages.ts";
import { nameField } from "../forms/basic-fields.tsx";
import { confirmChange, openForm } from "../forms/form-dialog.tsx";
import { useReach } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { AddButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Page } from "../ui/page.tsx";
import { describeParty, partyField } from "./party.tsx";
import { RouteCheck } from "./route-check.tsx";

const columns: Column<Route>[] = [
  { title: "Route", cell: ({ name }) => name, isMinor: true },
  { title: "Sender", cell: ({ sender }) => describeParty(sender) },
  { title: "Type", cell: ({ type }) => type || "Any" },
  { title: "Receiver", cell: ({ receiver }) => describeParty(receiver) },
];

export function RoutesPage(): ReactNode {
  const { query, paging } = usePages(["routes"], (box, page, options) => box.admin.listRoutes(page, options));
  return (
    <Page
      title="Routes"
      about={`One-way rules that let messages into feeds, for ${useReach()}.`}
      actions={<AddButton onClick={createRoute}>New route</AddButton>}
    >
      <RouteCheck />
      <Loaded query={query}>
        {({ routes }) => (
          <DataTable
            label="Routes"
            columns={columns}
            rows={routes}
            keyOf={({ name }) => name}
            actions={({ name }) => (
              <ActionMenu
                subject={name}
                actions={[{ label: "Delete route", run: () => deleteRoute(name), isDestructive: true }]}
                isInRow
              />
            )}
            paging={paging}
            empty={{
              title: "No routes here",
              hint: "A feed gets a message only if a route of its site or of the account allows it.",
            }}
          />
        )}
      </Loaded>
    </Page>
  );
}

function createRoute(): void {
  openForm({
    title: "New route",
    fields: {
      name: nameField({ label: "Name", placeholder: "A random one" }),
      sender: partyField("Sender"),
      type: nameField({ label: "Type", placeholder: "Any" }),
      receiver: partyField("Receiver"),
    },
    verb: "Create",
    submit: async (box, route) => `Created ${(await box.admin.createRoute({ route })).route?.name}.`,
  });
}

function deleteRoute(name: string): void {
  const intro = "Messages that only this route allows are refused from now on.";
  confirmChange({ title: `Delete ${name}?`, intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteRoute({ name });
    return `Deleted ${name}.`;
  });
}
