import { MessageState } from "@messagebox/sdk";
import { countOf } from "../format/words.ts";
import { durationField } from "../forms/basic-fields.tsx";
import { confirmChange, openForm } from "../forms/form-dialog.tsx";
import type { Action } from "../ui/action-menu.tsx";
import { type Mailbox, nameOf, selectionOf } from "./mailbox.ts";

/** What can be done to all of a mailbox's messages at once. */
export function mailboxActions(mailbox: Mailbox): Action[] {
  return [
    { label: "Redrive dead letters", run: () => redriveDead(mailbox) },
    { label: "Extend lifetimes", run: () => extendLifetimes(mailbox) },
    { label: "Delete dead letters", run: () => deleteDead(mailbox), isDestructive: true },
    { label: "Purge", run: () => purge(mailbox), isDestructive: true },
  ];
}

function deadIn(mailbox: Mailbox): { states: MessageState[] } {
  return { ...selectionOf(mailbox), states: [MessageState.DEAD] };
}

function redriveDead(mailbox: Mailbox): void {
  openForm({
    title: `Redrive the dead letters of ${nameOf(mailbox)}?`,
    intro: "They become ready again, in their old place, with a fresh lifetime and fresh counts.",
    fields: {},
    verb: "Redrive",
    async submit(box) {
      const { redriven } = await box.mailbox.redrive({ filter: deadIn(mailbox) });
      return `Redrove ${countOf(redriven, "message")}.`;
    },
  });
}

function extendLifetimes(mailbox: Mailbox): void {
  openForm({
    title: `Extend lifetimes in ${nameOf(mailbox)}`,
    fields: {
      lifetime: durationField({
        label: "Time left",
        placeholder: "7d",
        description: "Every waiting message gets at least this long to live.",
        required: true,
      }),
    },
    verb: "Extend",
    async submit(box, { lifetime }) {
      const { extended } = await box.mailbox.extendLifetime({ filter: selectionOf(mailbox), lifetime });
      return `Extended ${countOf(extended, "message")}.`;
    },
  });
}

function deleteDead(mailbox: Mailbox): void {
  const title = `Delete the dead letters of ${nameOf(mailbox)}?`;
  confirmChange({ title, intro: "They can no longer be read or redriven.", verb: "Delete" }, async (box) =>
    reportDeleted(await box.mailbox.deleteMessages({ filter: deadIn(mailbox) })),
  );
}

function purge(mailbox: Mailbox): void {
  const intro = "Every delayed, ready, leased and dead message is deleted. This cannot be undone.";
  confirmChange({ title: `Purge ${nameOf(mailbox)}?`, intro, verb: "Purge" }, async (box) =>
    reportDeleted(
      mailbox.topic
        ? await box.admin.purgeTopic({ name: mailbox.topic })
        : await box.mailbox.deleteMessages({ filter: selectionOf(mailbox), all: true, force: true }),
    ),
  );
}

function reportDeleted({ deleted = 0 }: { deleted?: number }): string {
  return `Deleted ${countOf(deleted, "message")}.`;
}
