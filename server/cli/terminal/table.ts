import Table from "cli-table3";
import { harmless } from "./harmless.ts";

const borders = ["top", "bottom"].flatMap((edge) => [edge, `${edge}-mid`, `${edge}-left`, `${edge}-right`]);
const noLines = Object.fromEntries(
  [...borders, "left", "left-mid", "mid", "mid-mid", "right", "right-mid"].map((part) => [part, ""]),
);

/** Aligned columns without lines, one row a line, so that `grep` works on them. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const table = new Table({
    chars: { ...noLines, middle: "  " },
    style: { border: [], head: [], "padding-left": 0, "padding-right": 0 },
  });
  for (const row of rows) table.push(row.map(harmless));
  return table
    .toString()
    .split("\n")
    .map((line) => line.trimEnd())
    .join("\n");
}
