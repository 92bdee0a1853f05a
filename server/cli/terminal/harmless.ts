/**
 * Control characters, line separators, and those that reorder the text around them. Also the replacement
 * character, which our own input takes for a wrong encoding unless it is escaped.
 */
const dangerous = /[\p{Cc}\u2028-\u202e\u2066-\u2069\ufffd]/gu;

/** Writes what a terminal would obey as `\u001b`, which JSON and quoted YAML read back unchanged. */
export function harmless(text: string): string {
  return text.replace(dangerous, escaped);
}

/** Likewise, but keeps line ends and tabs. */
export function harmlessLines(text: string): string {
  return text.replace(dangerous, (character, at: number) => {
    const isLayout = character === "\n" || character === "\t" || text.startsWith("\r\n", at);
    return isLayout ? character : escaped(character);
  });
}

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}
