import { Group, NativeSelect } from "@mantine/core";
import { EndpointKind, type Route } from "@messagebox/sdk";
import type { Field } from "../forms/field.ts";
import { EndpointInput, SiteInput } from "../forms/name-inputs.tsx";

type Who = NonNullable<Route["sender"]>["who"];

interface PartyDraft {
  readonly by: string;
  readonly name: string;
}

const choices = [
  { value: "endpoint", label: "One endpoint" },
  { value: "site", label: "Every endpoint of a site" },
  { value: "DEVICE", label: "Every device" },
  { value: "BACKEND", label: "Every back-end" },
];

export function describeParty(party: { who: Who } | undefined): string {
  const who = party?.who;
  if (who?.case === "kind") return who.value === EndpointKind.DEVICE ? "Every device" : "Every back-end";
  return who?.case === "site" ? `Every endpoint of ${who.value}` : (who?.value ?? "");
}

/** One side of a new route. */
export function partyField(label: string): Field<{ who: Who }, PartyDraft> {
  return {
    labels: { label },
    toDraft: () => ({ by: "endpoint", name: "" }),
    fromDraft({ by, name }) {
      if (by === "DEVICE" || by === "BACKEND") return { who: { case: "kind", value: EndpointKind[by] } };
      if (!name.trim()) throw new Error(`name the ${by}`);
      return { who: { case: by === "site" ? "site" : "endpoint", value: name.trim() } };
    },
    input({ value: { by, name }, onChange, error }) {
      const NameInput = { endpoint: EndpointInput, site: SiteInput }[by];
      return (
        <Group grow align="flex-start" gap="xs">
          <NativeSelect
            label={label}
            data={choices}
            value={by}
            onChange={(event) => onChange({ by: event.target.value, name: "" })}
          />
          {NameInput && (
            <NameInput
              label={`${label}'s ${by === "site" ? "site" : "name"}`}
              value={name}
              error={error}
              onChange={(typed) => onChange({ by, name: typed })}
              required
            />
          )}
        </Group>
      );
    },
  };
}
