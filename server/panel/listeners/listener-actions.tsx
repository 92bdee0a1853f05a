import { NativeSelect, Text } from "@mantine/core";
import { EndpointKind, type Listener, ListenerState } from "@messagebox/sdk";
import type { ReactNode } from "react";
import type { Change } from "../data/use-change.ts";
import { countField, durationField, nameField } from "../forms/basic-fields.tsx";
import type { InputProps, Labels } from "../forms/field.ts";
import { confirmChange, maskOf, openForm } from "../forms/form-dialog.tsx";
import { endpointField, topicField } from "../forms/name-inputs.tsx";
import { useSession } from "../session/session.ts";
import type { Action } from "../ui/action-menu.tsx";
import { showSecret } from "../ui/secret.tsx";

const paceFields = {
  batchSize: countField({ label: "Messages in one request", placeholder: "Default" }),
  batchWait: durationField({ label: "Wait to fill a batch", placeholder: "Default" }),
  timeout: durationField({ label: "Time-out", placeholder: "Default" }),
  maxInFlight: countField({ label: "Requests at once", placeholder: "Default" }),
};

const receiverFields = {
  url: nameField({ label: "URL", placeholder: "https://", required: true }),
  packager: {
    ...nameField({ label: "Packager" }),
    input: (props: InputProps<string> & Labels) => <PackagerInput {...props} />,
  },
  ...paceFields,
};

const more = { label: "Batches and time-outs", fields: paceFields };

function PackagerInput({ onChange, ...props }: InputProps<string> & Labels): ReactNode {
  const names = new Set([...useSession().server.packagers, props.value]);
  return <NativeSelect {...props} data={[...names]} onChange={(event) => onChange(event.target.value)} />;
}

export function createListener(): void {
  openForm({
    title: "New listener",
    fields: {
      name: nameField({ label: "Name", required: true }),
      topic: topicField({ label: "Topic", description: "One that back-ends read." }),
      feed: endpointField({ label: "Or the feed of a back-end" }, EndpointKind.BACKEND),
      ...receiverFields,
    },
    more,
    initial: { packager: "json" },
    verb: "Create",
    submit: async (box, listener) => showSigningSecret(listener.name, await box.admin.createListener({ listener })),
  });
}

export function listenerActions(listener: Listener, change: (change: Change) => void): (Action | false)[] {
  const { name, status } = listener;
  return [
    { label: "Edit", run: () => edit(listener) },
    status?.state === ListenerState.DOWN && {
      label: "Try again now",
      run: () => change(update(name, {}, `Trying ${name} again.`)),
    },
    { label: "Replace secret", run: () => replaceSecret(name) },
    { label: "Delete listener", run: () => remove(name), isDestructive: true },
  ];
}

export function switchSending({ name, sending }: Listener, change: (change: Change) => void): void {
  change(update(name, { sending: !sending }, sending ? `Messages for ${name} now wait.` : `${name} is sending.`));
}

export function switchCapturing({ name, capturing }: Listener, change: (change: Change) => void): void {
  if (capturing) {
    const intro = "Posts to its mailbox are refused, and not stored, until you switch capturing on again.";
    const question = { title: `Stop capturing for ${name}?`, intro, verb: "Stop capturing" };
    confirmChange(question, update(name, { capturing: false }, `${name} no longer captures.`));
  } else {
    change(update(name, { capturing: true }, `${name} is capturing.`));
  }
}

function update(name: string, changes: Partial<Omit<Listener, `$${string}`>>, outcome: string): Change {
  return async (box) => {
    await box.admin.updateListener({ listener: { ...changes, name }, updateMask: maskOf(changes) });
    return outcome;
  };
}

function edit(listener: Listener): void {
  openForm({
    title: `Edit ${listener.name}`,
    fields: receiverFields,
    more,
    initial: listener,
    verb: "Save",
    submit: (box, _, changes) => update(listener.name, changes, `Saved ${listener.name}.`)(box),
  });
}

function replaceSecret(name: string): void {
  const intro = "For a day, requests are signed with the old secret too. You are shown the new one.";
  confirmChange({ title: `Replace the secret of ${name}?`, intro, verb: "Replace" }, async (box) =>
    showSigningSecret(name, await box.admin.rotateListenerSecret({ name })),
  );
}

function showSigningSecret(name: string, { secret }: { secret: string }): undefined {
  const use = (
    <Text size="sm">The receiver checks each request's signature with it, as Standard Webhooks describes.</Text>
  );
  showSecret(`The secret of ${name}`, secret, use);
}

function remove(name: string): void {
  const intro = "Nothing more is pushed to it. Its mailbox keeps its messages.";
  confirmChange({ title: `Delete ${name}?`, intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteListener({ name });
    return `Deleted ${name}.`;
  });
}
