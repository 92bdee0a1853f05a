import { Button, CloseButton, Group, Input, Stack } from "@mantine/core";
import { type Drafts, type Field, type Fields, fromDrafts, toDrafts, type ValuesOf } from "./field.ts";

/** A list whose entries have several fields each. `noun` names one entry. */
export function rowsField<Columns extends Fields>(
  label: string,
  noun: string,
  columns: Columns,
): Field<ValuesOf<Columns>[], Drafts[]> {
  return {
    labels: { label },
    toDraft: (rows = []) => rows.map((row) => toDrafts(columns, row)),
    fromDraft: (rows) => rows.map((row) => fromDrafts(columns, row)),
    input: ({ value: rows, onChange, error }) => (
      <Input.Wrapper label={label} labelElement="div" error={error}>
        <Stack gap="xs" align="flex-start">
          {rows.map((row, index) => (
            <Group key={index} gap="xs" align="flex-end" w="100%" wrap="nowrap" className="field-row">
              {Object.entries(columns).map(([name, field]) => (
                <div key={name}>
                  {field.input({
                    ...field.labels,
                    value: row[name],
                    onChange: (draft) => onChange(rows.with(index, { ...row, [name]: draft })),
                  })}
                </div>
              ))}
              <CloseButton aria-label={`Remove ${noun}`} size="lg" onClick={() => onChange(rows.toSpliced(index, 1))} />
            </Group>
          ))}
          <Button variant="default" size="xs" onClick={() => onChange([...rows, toDrafts(columns)])}>
            Add {noun}
          </Button>
        </Stack>
      </Input.Wrapper>
    ),
  };
}
