import type { Site } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useSites } from "../data/directory.ts";
import { useSlices } from "../data/use-pages.ts";
import { nameField } from "../forms/basic-fields.tsx";
import { confirmChange, openForm } from "../forms/form-dialog.tsx";
import { ActionMenu } from "../ui/action-menu.tsx";
import { SectionButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";
import { Ago } from "../ui/time.tsx";

const columns: Column<Site>[] = [
  { title: "Site", cell: ({ name }) => name },
  { title: "Created", cell: ({ createTime }) => <Ago time={createTime} />, isNumeric: true },
];

export function Sites(): ReactNode {
  const query = useSites();
  const slice = useSlices([], query.data ?? []);
  return (
    <Section title="Sites" actions={<SectionButton onClick={createSite}>New site</SectionButton>}>
      <Loaded query={query}>
        {() => (
          <DataTable
            {...slice}
            label="Sites"
            columns={columns}
            keyOf={({ name }) => name}
            actions={({ name }) => (
              <ActionMenu
                subject={name}
                actions={[{ label: "Delete site", run: () => deleteSite(name), isDestructive: true }]}
                isInRow
              />
            )}
            empty={{
              title: "No sites yet",
              hint: "A site is a place, such as a warehouse. Every device belongs to one.",
            }}
          />
        )}
      </Loaded>
    </Section>
  );
}

function createSite(): void {
  openForm({
    title: "New site",
    fields: { name: nameField({ label: "Name", required: true }) },
    verb: "Create",
    submit: async (box, site) => `Created ${(await box.admin.createSite({ site })).site?.name}.`,
  });
}

function deleteSite(name: string): void {
  const intro = "Only a site without topics, endpoints, admin keys and routes can be deleted.";
  confirmChange({ title: `Delete ${name}?`, intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteSite({ name });
    return `Deleted ${name}.`;
  });
}
