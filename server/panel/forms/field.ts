import type { ReactNode } from "react";

export interface Labels {
  readonly label: string;
  readonly description?: string;
  readonly placeholder?: string;
  readonly required?: boolean;
}

export interface InputProps<Draft> {
  readonly value: Draft;
  onChange(draft: Draft): void;
  readonly error?: ReactNode;
}

/** One value of a form. A draft is the value as it is being typed. */
export interface Field<Value = unknown, Draft = unknown> {
  readonly labels: Labels;
  toDraft(value: Value | undefined): Draft;
  /** Throws what is wrong with the draft. */
  fromDraft(draft: Draft): Value;
  input(props: InputProps<Draft> & Labels): ReactNode;
  /** The value for reading. Default: its draft. */
  describe?(value: Value | undefined): string;
}

export type Fields = Record<string, Field>;
export type Drafts = Record<string, unknown>;
export type ValuesOf<Given extends Fields> = { [Name in keyof Given]: ReturnType<Given[Name]["fromDraft"]> };

export function toDrafts(fields: Fields, values: object = {}): Drafts {
  return mapFields(fields, (field, name) => field.toDraft((values as Drafts)[name]));
}

export function fromDrafts<Given extends Fields>(fields: Given, drafts: Drafts): ValuesOf<Given> {
  return mapFields(fields, (field, name) => field.fromDraft(drafts[name])) as ValuesOf<Given>;
}

export function problemsIn(fields: Fields, drafts: Drafts): Record<string, string | undefined> {
  return mapFields(fields, (field, name) => {
    if (field.labels.required && String(drafts[name]) === "") return "this is required";
    try {
      field.fromDraft(drafts[name]);
      return undefined;
    } catch (error) {
      return (error as Error).message;
    }
  });
}

/** The values for reading, by label. */
export function describeValues(fields: Fields, values: object = {}): Record<string, string> {
  const entries = Object.entries(fields).map(([name, field]) => {
    const value = (values as Drafts)[name];
    return [field.labels.label, (field.describe?.(value) ?? String(field.toDraft(value))) || "None"];
  });
  return Object.fromEntries(entries);
}

function mapFields<Result>(fields: Fields, map: (field: Field, name: string) => Result): Record<string, Result> {
  return Object.fromEntries(Object.entries(fields).map(([name, field]) => [name, map(field, name)]));
}
