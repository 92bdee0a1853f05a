import type { ReactNode } from "react";
import { useRead } from "../data/use-read.ts";
import { switchField } from "../forms/basic-fields.tsx";
import { describeValues } from "../forms/field.ts";
import { maskOf, openForm } from "../forms/form-dialog.tsx";
import { feedFields, tuningFields } from "../mailboxes/settings-fields.ts";
import { useSession } from "../session/session.ts";
import { SectionButton } from "../ui/buttons.tsx";
import { Facts } from "../ui/facts.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";

const accountFields = { createTopicsOnPost: switchField({ label: "A back-end's post creates an unknown topic" }) };

export function AccountDefaults(): ReactNode {
  const isEditable = useSession().server.site === "";
  const query = useRead(["account"], (box, options) => box.admin.getAccount({}, options));
  const account = query.data?.account;

  function editTopics(): void {
    openForm({
      title: "Edit the defaults of topics",
      fields: accountFields,
      initial: account,
      verb: "Save",
      async submit(box, _, changes) {
        await box.admin.updateAccount({ account: changes, updateMask: maskOf(changes) });
        return "Saved the defaults.";
      },
    });
  }

  function editFeeds(): void {
    openForm({
      title: "Edit the defaults of feeds",
      intro: "They apply to every feed that has no setting of its own.",
      fields: feedFields,
      more: { label: "More settings", fields: tuningFields },
      initial: account?.feedSettings,
      verb: "Save",
      async submit(box, _, feedSettings) {
        await box.admin.updateAccount({ account: { feedSettings }, updateMask: maskOf(feedSettings, "feedSettings") });
        return "Saved the defaults.";
      },
    });
  }

  return (
    <Loaded query={query}>
      {() => (
        <div className="halves">
          <Section title="Feeds" actions={isEditable && <SectionButton onClick={editFeeds}>Edit</SectionButton>}>
            <Facts facts={describeValues(feedFields, account?.feedSettings)} />
          </Section>
          <Section title="Topics" actions={isEditable && <SectionButton onClick={editTopics}>Edit</SectionButton>}>
            <Facts facts={describeValues(accountFields, account)} />
          </Section>
        </div>
      )}
    </Loaded>
  );
}
