export function formatCount(count: number | bigint): string {
  return count.toLocaleString("en");
}

export function countOf(count: number, noun: string): string {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** The server's messages are clauses. */
export function sentence(clause: string): string {
  return capitalize(clause) + (/[.?]$/.test(clause) ? "" : ".");
}

/** `NO_SERVER` and `noServer` both become `No server`. */
export function labelOf(identifier: string): string {
  return capitalize(identifier.replace(/_|(?<=[a-z])(?=[A-Z])/g, " ").toLowerCase());
}

export function includesText(text: string, typed: string): boolean {
  const fold = (each: string): string => each.normalize("NFC").toLowerCase();
  return fold(text).includes(fold(typed.trim()));
}
