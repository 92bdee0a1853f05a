import type { AdminKey } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useQuickChange } from "../data/use-change.ts";
import { usePages } from "../data/use-pages.ts";
import { keyActions, showKey } from "../endpoints/key-actions.ts";
import { nameField } from "../forms/basic-fields.tsx";
import { confirmChange, openForm } from "../forms/form-dialog.tsx";
import { siteField } from "../forms/name-inputs.tsx";
import { useSession } from "../session/session.ts";
import { useSite } from "../session/use-site.ts";
import { ActionMenu } from "../ui/action-menu.tsx";
import { KeyBadge } from "../ui/badges.tsx";
import { SectionButton } from "../ui/buttons.tsx";
import { type Column, DataTable } from "../ui/data-table.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";
import { Ago } from "../ui/time.tsx";

const columns: Column<AdminKey>[] = [
  { title: "Name", cell: ({ name }) => name },
  { title: "Manages", cell: ({ site }) => site || "The whole account" },
  { title: "Key", cell: ({ keyState }) => <KeyBadge state={keyState} /> },
  { title: "Created", cell: ({ createTime }) => <Ago time={createTime} />, isNumeric: true, isMinor: true },
];

export function AdminKeys(): ReactNode {
  const { server } = useSession();
  const [site] = useSite();
  const change = useQuickChange();
  const { query, paging } = usePages(["admin keys"], (box, page, options) => box.admin.listAdminKeys(page, options));

  function create(): void {
    openForm({
      title: "New admin key",
      fields: {
        name: nameField({ label: "Name", required: true }),
        site: siteField({
          label: "Site",
          placeholder: "The whole account",
          description: "With a site it is a site manager's key, which sees nothing else.",
          required: server.site !== "",
        }),
      },
      initial: { site },
      verb: "Create",
      submit: async (box, adminKey) => showKey(adminKey.name, (await box.admin.createAdminKey({ adminKey })).key),
    });
  }

  /** Changing the key in use would sign the page out before it could show a new one. */
  function menuFor(key: AdminKey): ReactNode {
    if (key.name === server.caller) return "You";
    const remove = { label: "Delete key", run: () => deleteKey(key.name), isDestructive: true };
    return <ActionMenu subject={key.name} actions={[...keyActions(key, change), remove]} isInRow />;
  }

  return (
    <Section title="Admin keys" actions={<SectionButton onClick={create}>New admin key</SectionButton>}>
      <Loaded query={query}>
        {({ adminKeys }) => (
          <DataTable
            label="Admin keys"
            columns={columns}
            rows={adminKeys}
            keyOf={({ name }) => name}
            actions={menuFor}
            paging={paging}
          />
        )}
      </Loaded>
    </Section>
  );
}

function deleteKey(name: string): void {
  confirmChange({ title: `Delete ${name}?`, intro: "Whoever uses it is signed out.", verb: "Delete" }, async (box) => {
    await box.admin.deleteAdminKey({ name });
    return `Deleted ${name}.`;
  });
}
