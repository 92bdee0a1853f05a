import { type Endpoint, EndpointKind } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useRead } from "../data/use-read.ts";
import { listField, nameField, switchField } from "../forms/basic-fields.tsx";
import { describeValues } from "../forms/field.ts";
import { maskOf, openForm } from "../forms/form-dialog.tsx";
import { topicField } from "../forms/name-inputs.tsx";
import { rowsField } from "../forms/rows-field.tsx";
import { feedFields, tuningFields } from "../mailboxes/settings-fields.ts";
import { SectionButton } from "../ui/buttons.tsx";
import { DataTable } from "../ui/data-table.tsx";
import { Facts } from "../ui/facts.tsx";
import { MailboxLink } from "../ui/links.tsx";
import { Loaded } from "../ui/loaded.tsx";
import { Section } from "../ui/section.tsx";

// The tabs that say what an endpoint gets and may do.

const subscriptionsField = rowsField("Subscriptions", "subscription", {
  type: nameField({ label: "Type" }),
  tags: listField({ label: "Tags", placeholder: "Any" }),
});

const grantsField = rowsField("Grants", "grant", {
  topic: topicField({ label: "Topic" }),
  post: switchField({ label: "Post" }),
  read: switchField({ label: "Read" }),
});

const backendFields = { manageTopics: switchField({ label: "May manage the topics that it covers" }) };

export function Subscriptions({ endpoint }: { endpoint: string }): ReactNode {
  const query = useRead(["subscriptions", endpoint], (box, options) =>
    box.endpoint.getSubscriptions({ endpoint }, options),
  );

  function edit(): void {
    openForm({
      title: `Subscriptions of ${endpoint}`,
      intro: "The endpoint can replace this list itself.",
      fields: { subscriptions: subscriptionsField },
      initial: query.data,
      verb: "Save",
      async submit(box, _, { subscriptions }) {
        if (subscriptions) await box.endpoint.setSubscriptions({ endpoint, subscriptions });
        return "Saved the subscriptions.";
      },
    });
  }

  return (
    <Section title="Subscriptions" actions={query.data && <SectionButton onClick={edit}>Edit</SectionButton>}>
      <Loaded query={query}>
        {({ subscriptions }) => (
          <DataTable
            label="Subscriptions"
            columns={[
              { title: "Type", cell: ({ type }) => type },
              { title: "Tags", cell: ({ tags }) => tags.join(", ") || "Any" },
            ]}
            rows={subscriptions}
            keyOf={({ type, tags }) => JSON.stringify([type, tags])}
            empty={{ title: "No subscriptions", hint: "Its feed gets only what is addressed to it or to its site." }}
          />
        )}
      </Loaded>
    </Section>
  );
}

export function Grants({ endpoint }: { endpoint: Endpoint }): ReactNode {
  const { name, kind, grants } = endpoint;
  const isBackend = kind === EndpointKind.BACKEND;

  function edit(): void {
    openForm({
      title: `Grants of ${name}`,
      fields: { ...(isBackend && backendFields), grants: grantsField } as typeof backendFields & {
        grants: typeof grantsField;
      },
      initial: endpoint,
      verb: "Save",
      async submit(box, _, changes) {
        await box.admin.updateEndpoint({ endpoint: { name, ...changes }, updateMask: maskOf(changes) });
        return "Saved the grants.";
      },
    });
  }

  return (
    <Section title="Grants" actions={<SectionButton onClick={edit}>Edit</SectionButton>}>
      {isBackend && <Facts facts={describeValues(backendFields, endpoint)} />}
      <DataTable
        label="Grants"
        columns={[
          { title: "Topic", cell: ({ topic }) => <MailboxLink topic={topic} /> },
          { title: "Post", cell: ({ post }) => (post ? "Yes" : "No") },
          { title: "Read", cell: ({ read }) => (read ? "Yes" : "No") },
        ]}
        rows={grants}
        keyOf={({ topic }) => topic}
        empty={{
          title: "No grants",
          hint: "A grant opens an account topic to a one-site back-end, or an any-direction topic to a device.",
        }}
      />
    </Section>
  );
}

export function FeedSettings({ endpoint: { name, feedSettings } }: { endpoint: Endpoint }): ReactNode {
  function edit(): void {
    openForm({
      title: `Edit the feed of ${name}`,
      intro: "Only what you change is saved. An emptied field returns to the account's default.",
      fields: feedFields,
      more: { label: "More settings", fields: tuningFields },
      initial: feedSettings,
      verb: "Save",
      async submit(box, _, changes) {
        const updateMask = maskOf(changes, "feedSettings");
        await box.admin.updateEndpoint({ endpoint: { name, feedSettings: changes }, updateMask });
        return `Saved the feed of ${name}.`;
      },
    });
  }

  return (
    <Section title="Feed settings" actions={<SectionButton onClick={edit}>Edit</SectionButton>}>
      <Facts facts={describeValues(feedFields, feedSettings)} />
    </Section>
  );
}
