import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { marked } from "marked";
import { root } from "./cli.ts";

/** Every page of the manual, by its path in the repository. */
export const pages = [
  "README.md",
  ...readdirSync(join(root, "docs"), { recursive: true })
    .filter((name) => name.endsWith(".md"))
    .map((name) => join("docs", name)),
];

/** A page's Markdown tokens of the given types, at any depth, in the page's order. */
export function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(readFileSync(join(root, page), "utf8")), (token) => {
    if (types.includes(token.type)) found.push(token);
  });
  return found;
}
