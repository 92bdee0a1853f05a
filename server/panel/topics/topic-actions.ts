import { Direction, type Topic } from "@messagebox/sdk";
import { useNavigate } from "react-router";
import { type Change, useQuickChange } from "../data/use-change.ts";
import { countOf } from "../format/words.ts";
import { nameField } from "../forms/basic-fields.tsx";
import { confirmChange, maskOf, openForm } from "../forms/form-dialog.tsx";
import { siteField, sitesField } from "../forms/name-inputs.tsx";
import { mailboxActions } from "../mailboxes/mailbox-actions.ts";
import { sendTestMessage } from "../messages/send-message.ts";
import { useSession } from "../session/session.ts";
import { useSite } from "../session/use-site.ts";
import type { Action } from "../ui/action-menu.tsx";
import { pathTo } from "../ui/links.tsx";
import { rareTopicFields, topicFields } from "./topic-fields.ts";

const more = { label: "More settings", fields: rareTopicFields };

export function useCreateTopic(): () => void {
  const { server } = useSession();
  const [siteInView] = useSite();
  const navigate = useNavigate();
  return () =>
    openForm({
      title: "New topic",
      fields: {
        name: nameField({ label: "Name", required: true }),
        site: siteField({ label: "Site", placeholder: "None: a topic of the account", required: server.site !== "" }),
        ...topicFields,
      },
      more,
      initial: { ...server.topicDefaults, site: siteInView },
      verb: "Create",
      async submit(box, { name, site, direction }, changes) {
        const { topic } = await box.admin.createTopic({
          topic: { name: site ? `${site}/${name}` : name, direction, settings: changes },
        });
        await navigate(pathTo("topic", { name: topic?.name ?? name }));
        return `Created ${topic?.name}.`;
      },
    });
}

export function useTopicActions(): (topic: Topic) => Action[] {
  const { server } = useSession();
  const change = useQuickChange();
  const navigate = useNavigate();
  return (topic) => [
    { label: "Send a test message", run: () => sendToTopic(topic) },
    { label: "Edit", run: () => editTopic(topic) },
    { label: topic.settings?.paused ? "Resume" : "Pause", run: () => change(togglePause(topic)) },
    ...(server.site ? [] : [{ label: "Copy to sites", run: () => copyTopic(topic) }]),
    ...mailboxActions({ topic: topic.name }),
    { label: "Delete topic", run: () => deleteTopic(topic, () => navigate("/topics")), isDestructive: true },
  ];
}

export function sendToTopic({ name, direction }: Topic): void {
  sendTestMessage({ topic: name }, direction === Direction.REQUEST);
}

export function editTopic({ name, direction, settings }: Topic): void {
  openForm({
    title: `Edit ${name}`,
    intro: "Only what you change is saved. An emptied field returns to its default.",
    fields: topicFields,
    more,
    initial: { ...settings, direction },
    verb: "Save",
    async submit(box, _, { direction, ...settings }) {
      const paths = [...maskOf(settings, "settings").paths, ...(direction ? ["direction"] : [])];
      await box.admin.updateTopic({ topic: { name, direction, settings }, updateMask: { paths } });
      return `Saved ${name}.`;
    },
  });
}

function togglePause({ name, settings }: Topic): Change {
  const paused = !settings?.paused;
  return async (box) => {
    await box.admin.updateTopic({ topic: { name, settings: { paused } } });
    return paused ? `Paused ${name}. It still accepts posts.` : `Resumed ${name}.`;
  };
}

function copyTopic({ name }: Topic): void {
  openForm({
    title: `Copy ${name} to sites`,
    intro: "Each site gets a topic with the same name, direction and settings. Messages are not copied.",
    fields: { sites: sitesField({ label: "Sites", required: true }) },
    verb: "Copy",
    async submit(box, { sites }) {
      const { results } = await box.admin.copyTopic({ name, sites });
      const refusals = results.flatMap(({ error }, index) => (error ? `${sites[index]} (${error.message})` : []));
      const copied = `Copied to ${countOf(sites.length - refusals.length, "site")}`;
      if (refusals.length > 0) throw new Error(`${copied}, but not to ${refusals.join(", ")}`);
      return `${copied}.`;
    },
  });
}

function deleteTopic({ name }: Topic, leave: () => unknown): void {
  const intro = "Its messages, their history and its listener go with it. This cannot be undone.";
  confirmChange({ title: `Delete ${name}?`, intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteTopic({ name });
    await leave();
    return `Deleted ${name}.`;
  });
}
