const bytesPerLine = 16;
const maxIndent = 32;
const jsonToken = /"[^"\\]*(?:\\.[^"\\]*)*"?|\{\s*\}|\[\s*\]|[{}[\],:]|\s+/g;

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Changes only white space. Parsing would round long numbers, reorder keys and drop repeated ones. */
export function indentJson(text: string): string {
  let depth = 0;
  const newLine = (): string => `\n${"  ".repeat(Math.min(depth, maxIndent))}`;
  return text.replace(jsonToken, (token) => {
    if (token === "{" || token === "[") {
      depth += 1;
      return token + newLine();
    }
    if (token === "}" || token === "]") {
      depth -= 1;
      return newLine() + token;
    }
    if (token === ",") return token + newLine();
    return token === ":" ? ": " : token.trim();
  });
}

export function hexDump(bytes: Uint8Array): string {
  const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");
  return Array.from({ length: Math.ceil(bytes.length / bytesPerLine) }, (_, line) => {
    const offset = line * bytesPerLine;
    const row = [...bytes.subarray(offset, offset + bytesPerLine)];
    const codes = row.map((byte) => hex(byte, 2)).join(" ");
    const letters = String.fromCharCode(...row).replace(/[^ -~]/g, ".");
    return `${hex(offset, 6)}  ${codes.padEnd(bytesPerLine * 3)} ${letters}`;
  }).join("\n");
}
