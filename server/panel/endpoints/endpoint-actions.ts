import { type Endpoint, EndpointKind } from "@messagebox/sdk";
import { useNavigate } from "react-router";
import { type Change, useQuickChange } from "../data/use-change.ts";
import { nameField } from "../forms/basic-fields.tsx";
import { confirmChange, openForm } from "../forms/form-dialog.tsx";
import { siteField } from "../forms/name-inputs.tsx";
import { mailboxActions } from "../mailboxes/mailbox-actions.ts";
import { useSession } from "../session/session.ts";
import { useSite } from "../session/use-site.ts";
import type { Action } from "../ui/action-menu.tsx";
import { enrolAgain } from "./enrolment.tsx";
import { keyActions, showKey } from "./key-actions.ts";

export function listOf(kind: EndpointKind | undefined): { label: string; to: string } {
  return kind === EndpointKind.BACKEND
    ? { label: "Back-ends", to: "/back-ends" }
    : { label: "Devices", to: "/devices" };
}

export function useCreateEndpoint(kind: EndpointKind): () => void {
  const { server } = useSession();
  const [site] = useSite();
  const isDevice = kind === EndpointKind.DEVICE;
  const needsSite = isDevice || server.site !== "";
  return () =>
    openForm({
      title: isDevice ? "New device" : "New back-end",
      fields: {
        name: nameField({ label: "Name", required: true }),
        site: siteField({ label: "Site", placeholder: needsSite ? undefined : "All sites", required: needsSite }),
      },
      initial: { site },
      verb: "Create",
      submit: async (box, values) =>
        showKey(values.name, (await box.admin.createEndpoint({ endpoint: { ...values, kind } })).key),
    });
}

export function useEndpointActions(): (endpoint: Endpoint) => (Action | false)[] {
  const change = useQuickChange();
  const navigate = useNavigate();
  return (endpoint) => [
    { label: endpoint.feedSettings?.paused ? "Resume feed" : "Pause feed", run: () => change(togglePause(endpoint)) },
    endpoint.kind === EndpointKind.DEVICE && { label: "Enrol again", run: () => change(enrolAgain(endpoint.name)) },
    ...keyActions(endpoint, change),
    ...mailboxActions({ feed: endpoint.name }),
    {
      label: endpoint.kind === EndpointKind.DEVICE ? "Delete device" : "Delete back-end",
      run: () => deleteEndpoint(endpoint, () => navigate(listOf(endpoint.kind).to)),
      isDestructive: true,
    },
  ];
}

function togglePause({ name, feedSettings }: Endpoint): Change {
  const paused = !feedSettings?.paused;
  return async (box) => {
    await box.admin.updateEndpoint({ endpoint: { name, feedSettings: { paused } } });
    return `${paused ? "Paused" : "Resumed"} the feed of ${name}.`;
  };
}

function deleteEndpoint({ name }: Endpoint, leave: () => unknown): void {
  const intro = "Its key, its feed with every message in it, its subscriptions and its routes go with it.";
  confirmChange({ title: `Delete ${name}?`, intro, verb: "Delete" }, async (box) => {
    await box.admin.deleteEndpoint({ name });
    await leave();
    return `Deleted ${name}.`;
  });
}
