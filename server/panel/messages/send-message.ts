import { durationMs } from "@bufbuild/protobuf/wkt";
import { randomId } from "@mantine/hooks";
import type { PostOptions } from "@messagebox/sdk";
import { useNavigate } from "react-router";
import { countOf } from "../format/words.ts";
import { durationField, listField, longTextField, nameField, switchField, textField } from "../forms/basic-fields.tsx";
import type { ValuesOf } from "../forms/field.ts";
import { openForm } from "../forms/form-dialog.tsx";
import { sitesField } from "../forms/name-inputs.tsx";
import { rowsField } from "../forms/rows-field.tsx";
import { type Mailbox, nameOf } from "../mailboxes/mailbox.ts";
import { rollCallPath } from "./roll-call.tsx";

// A dialog posts under one key, so that pressing its button again after an outage stores nothing twice.

const rareFields = {
  tags: listField({ label: "Tags" }),
  group: nameField({ label: "Group", description: "For a mailbox that is ordered by group." }),
  record: nameField({ label: "Record", description: "For a mailbox that coalesces." }),
  delay: durationField({ label: "Delay", placeholder: "None" }),
  lifetime: durationField({ label: "Lifetime", placeholder: "The mailbox's" }),
};

const messageFields = {
  body: longTextField({ label: "Body" }),
  type: nameField({ label: "Type" }),
  ref: nameField({ label: "Ref", description: "A reference by which to find it, such as order:4711." }),
  headers: rowsField("Headers", "header", { name: nameField({ label: "Name" }), value: textField({ label: "Value" }) }),
  ...rareFields,
};

const maxResponseShown = 500;
const more = { label: "More options", fields: rareFields };

/** A topic for requests takes nothing else, so there the dialog waits for the response. */
export function sendTestMessage(mailbox: Mailbox, isRequest = false): void {
  const key = randomId();
  openForm({
    title: `Send a test ${isRequest ? "request" : "message"} to ${nameOf(mailbox)}`,
    intro: "It is a real message, which readers will get.",
    fields: messageFields,
    more,
    verb: "Send",
    async submit(box, { body, ...rest }) {
      const destination = mailbox.topic ?? { to: mailbox.feed };
      if (isRequest) {
        const response = await box.request(destination, body, { ...toOptions(rest), wait: "10s" });
        return `The response: ${response.text().slice(0, maxResponseShown)}`;
      }
      const { coalesced } = await box.post(destination, body, { ...toOptions(rest), key });
      return coalesced === "dropped" ? "Dropped: a message of its record is already waiting." : "Sent the message.";
    },
  });
}

export function usePublish(): () => void {
  const navigate = useNavigate();
  return () => {
    const key = randomId();
    openForm({
      title: "Publish to feeds",
      intro: "Each recipient gets one copy, if a route allows it.",
      fields: {
        publish: switchField({ label: "To the endpoints that subscribe to its type" }),
        sites: sitesField({ label: "To every device of these sites" }),
        ...messageFields,
      },
      initial: { publish: true },
      more,
      verb: "Publish",
      async submit(box, { publish, sites, body, ...rest }) {
        const options = { ...toOptions(rest), key };
        const { id, recipients = 0, unreached = [] } = await box.post({ publish, sites }, body, options);
        await navigate(rollCallPath(id));
        const refusals = unreached.length > 0 ? ` ${countOf(unreached.length, "feed")} refused it.` : "";
        return `Published to ${countOf(recipients, "feed")}.${refusals}`;
      },
    });
  };
}

function toOptions({ headers, delay, lifetime, ...labels }: Omit<ValuesOf<typeof messageFields>, "body">): PostOptions {
  const named = headers.filter(({ name, value }) => name || value);
  if (new Set(named.map(({ name }) => name)).size < named.length) throw new Error("two headers have the same name");
  return {
    ...labels,
    headers: Object.fromEntries(named.map(({ name, value }) => [name, value])),
    delay: delay && durationMs(delay),
    lifetime: lifetime && durationMs(lifetime),
  };
}
