import stringWidth from "string-width";
import { harmless } from "./harmless.ts";

/** Aligned columns without lines, one row a line, so that `grep` works on them. */
export function formatTable(rows: readonly (readonly string[])[]): string {
  const cells = rows.map((row) => row.map(harmless).map((text) => ({ text, width: widthOf(text) })));
  const widths: number[] = [];
  for (const row of cells) {
    for (const [column, { width }] of row.entries()) widths[column] = Math.max(widths[column] ?? 0, width);
  }
  return cells
    .map((row) => row.map(({ text, width }, column) => text + " ".repeat((widths[column] ?? 0) - width)))
    .map((row) => row.join("  ").trimEnd())
    .join("\n");
}

/** Nearly every cell is ASCII, for which the library would be most of a long list's time. */
function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}
