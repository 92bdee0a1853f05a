import { Autocomplete, MultiSelect, Select } from "@mantine/core";
import { useDebouncedValue } from "@mantine/hooks";
import { EndpointKind } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { useSites, useTopics } from "../data/directory.ts";
import { useRead } from "../data/use-read.ts";
import { listField, nameField } from "./basic-fields.tsx";
import type { Field, InputProps, Labels } from "./field.ts";

// Inputs for the names of things that exist.

type NameProps = InputProps<string> & Labels;

const maxOptions = 50;

function namesOf(records: readonly { name: string }[] = []): string[] {
  return records.map(({ name }) => name);
}

function NameSelect({ names, value, onChange, ...props }: NameProps & { names: string[] }): ReactNode {
  return (
    <Select
      {...props}
      data={value && !names.includes(value) ? [value, ...names] : names}
      value={value || null}
      onChange={(name) => onChange(name ?? "")}
      limit={maxOptions}
      nothingFoundMessage="Nothing found"
      allowDeselect={false}
      clearable={!props.required}
      searchable
    />
  );
}

export function SiteInput(props: NameProps): ReactNode {
  return <NameSelect {...props} names={namesOf(useSites().data)} />;
}

function SitesInput(props: InputProps<string[]> & Labels): ReactNode {
  return <MultiSelect {...props} data={namesOf(useSites().data)} limit={maxOptions} hidePickedOptions searchable />;
}

export function TopicInput(props: NameProps): ReactNode {
  return <NameSelect {...props} names={namesOf(useTopics("").data)} />;
}

/** There can be too many endpoints to list, so the server suggests them as the name is typed. */
export function EndpointInput({
  kind = EndpointKind.UNSPECIFIED,
  ...props
}: NameProps & { kind?: EndpointKind }): ReactNode {
  const [namePrefix] = useDebouncedValue(props.value, 200);
  const { data } = useRead(
    ["endpoint names", kind, namePrefix],
    (box, options) => box.admin.listEndpoints({ kind, namePrefix, pageSize: 8 }, options),
    { refetchInterval: false },
  );
  return <Autocomplete {...props} data={namesOf(data?.endpoints)} />;
}

export function siteField(labels: Labels): Field<string, string> {
  return { ...nameField(labels), input: (props) => <SiteInput {...props} /> };
}

export function sitesField(labels: Labels): Field<string[], string[]> {
  return { ...listField(labels), labels, input: (props) => <SitesInput {...props} /> };
}

export function topicField(labels: Labels): Field<string, string> {
  return { ...nameField(labels), input: (props) => <TopicInput {...props} /> };
}

export function endpointField(labels: Labels, kind?: EndpointKind): Field<string, string> {
  return { ...nameField(labels), input: (props) => <EndpointInput {...props} kind={kind} /> };
}
