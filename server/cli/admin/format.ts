import type { DescField, DescMessage, JsonObject } from "@bufbuild/protobuf";
import { chunks } from "../../base/chunks.ts";
import { fieldAt, nestedSchemaOf, valueAt } from "../fields/paths.ts";
import { describe, labelOf } from "../fields/words.ts";
import { formatTable } from "../terminal/table.ts";

/** A field's path, with a title if the field's name will not do. */
export type Column = string | readonly [path: string, title: string];

/** A longer list is several tables, so that each can be printed as it arrives. */
export const rowsPerTable = 1000;
/** Longer than any id. A name that is cut short is whole in JSON and in `get`. */
const maxCellLength = 80;
/** For a value on a line of its own. It fits any URL. */
const maxValueLength = 2048;

/** Without the columns that are empty in every row. */
export function formatEntries(schema: DescMessage, entries: readonly JsonObject[], columns: readonly Column[]): string {
  const filled = columns.flatMap((column) => {
    const [path, title] = typeof column === "string" ? [column] : column;
    const field = fieldAt(schema, path);
    const cells = entries.map((entry) => clip(describe(field, valueAt(entry, path))));
    return cells.some(Boolean) ? [{ title: (title ?? labelOf(field)).toUpperCase(), cells }] : [];
  });
  const rows = entries.map((_, row) => filled.map(({ cells }) => cells[row] || "-"));
  return formatTable([filled.map(({ title }) => title), ...rows]);
}

/** A line for each field that has a value, and then a table for each list of messages. */
export function formatDetails(schema: DescMessage, message: JsonObject): string {
  const rows: string[][] = [];
  const tables: string[] = [];
  function add({ fields }: DescMessage, values: JsonObject): void {
    for (const field of fields) {
      const value = values[field.jsonName];
      const nested = nestedSchemaOf(field);
      if (value === undefined) continue;
      if (field.fieldKind === "map") {
        for (const [name, item] of Object.entries(value as JsonObject).sort()) {
          rows.push([`${labelOf(field)}: ${name}`, clip(String(item), maxValueLength)]);
        }
      } else if (nested && Array.isArray(value)) {
        for (const part of chunks(value as JsonObject[], rowsPerTable))
          tables.push(formatEntries(nested, part, columnsOf(nested)));
      } else if (nested && isSpread(field)) {
        add(nested, value as JsonObject);
      } else if (describe(field, value)) {
        rows.push([labelOf(field), clip(describe(field, value), maxValueLength)]);
      }
    }
  }
  add(schema, message);
  return [rows.length > 0 && formatTable(rows), ...tables].filter(Boolean).join("\n\n");
}

function columnsOf({ fields }: DescMessage): string[] {
  return fields.flatMap((field) => {
    const inner = isSpread(field) ? nestedSchemaOf(field) : undefined;
    return inner ? columnsOf(inner).map((path) => `${field.jsonName}.${path}`) : field.jsonName;
  });
}

/** A message that is only a choice, as a route's side is, reads better as one value. */
function isSpread(field: DescField): boolean {
  return field.fieldKind === "message" && field.message.members.length > 1;
}

function clip(text: string, maxLength = maxCellLength): string {
  return text.length > maxLength ? `${text.slice(0, maxLength - 1).toWellFormed()}…` : text;
}
