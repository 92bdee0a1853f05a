import type { Duration as WireDuration } from "@bufbuild/protobuf/wkt";
import { NativeSelect, Switch, TagsInput, Textarea, TextInput } from "@mantine/core";
import { type Duration, duration } from "@messagebox/sdk";
import type { ReactNode } from "react";
import { formatDuration } from "../format/durations.ts";
import { formatCount } from "../format/words.ts";
import type { Field, InputProps, Labels } from "./field.ts";

function lineInput({ onChange, ...props }: InputProps<string> & Labels): ReactNode {
  return <TextInput {...props} autoComplete="off" onChange={(event) => onChange(event.target.value)} />;
}

export function textField(labels: Labels): Field<string, string> {
  return { labels, toDraft: (value = "") => value, fromDraft: (draft) => draft, input: lineInput };
}

/** Drops the spaces that come along when a name is pasted. */
export function nameField(labels: Labels): Field<string, string> {
  return { ...textField(labels), fromDraft: (draft) => draft.trim() };
}

export function longTextField(labels: Labels): Field<string, string> {
  return {
    ...textField(labels),
    input: ({ onChange, ...props }) => (
      <Textarea
        {...props}
        rows={6}
        resize="vertical"
        spellCheck={false}
        onChange={(event) => onChange(event.target.value)}
      />
    ),
  };
}

/** Empty means the default. */
export function countField(labels: Labels): Field<number | undefined, string> {
  return {
    labels,
    toDraft: (value) => (value === undefined ? "" : formatCount(value)),
    fromDraft(draft) {
      if (!/^(\d*|\d{1,3}(,\d{3})+)$/.test(draft.trim())) throw new Error("write a whole number");
      return draft.trim() ? Number(draft.replaceAll(",", "")) : undefined;
    },
    input: lineInput,
  };
}

/** Empty means the default. */
export function durationField(labels: Labels): Field<WireDuration | undefined, string> {
  return {
    labels,
    toDraft: (value) => (value ? formatDuration(value) : ""),
    fromDraft: (draft) => (draft.trim() ? duration(draft.trim() as Duration) : undefined),
    input: lineInput,
  };
}

export function switchField(labels: Labels): Field<boolean, boolean> {
  return {
    labels,
    toDraft: (value = false) => value,
    fromDraft: (draft) => draft,
    describe: (value) => (value ? "Yes" : "No"),
    input: ({ value, onChange, ...props }) => (
      <Switch {...props} checked={value} onChange={(event) => onChange(event.target.checked)} />
    ),
  };
}

/** One value of an enum, by default the first. */
export function choiceField<Value extends number>(
  labels: Labels,
  choices: Partial<Record<Value, string>>,
): Field<Value, string> {
  const data = Object.entries<string | undefined>(choices).map(([value, label = ""]) => ({ value, label }));
  return {
    labels,
    toDraft: (value) => String(value || data[0]?.value),
    fromDraft: (draft) => Number(draft) as Value,
    describe: (value) => (value && choices[value]) || "",
    input: ({ onChange, ...props }) => (
      <NativeSelect {...props} data={data} onChange={(event) => onChange(event.target.value)} />
    ),
  };
}

/** Entries may hold commas, and differ only in case. */
export function listField(labels: Labels): Field<string[], string[]> {
  return {
    labels: { placeholder: "Type, then Enter", ...labels },
    toDraft: (value = []) => value,
    fromDraft: (draft) => draft,
    describe: (value = []) => value.join(", "),
    input: (props) => <TagsInput {...props} splitChars={[]} isDuplicate={(entry, all) => all.includes(entry)} />,
  };
}
