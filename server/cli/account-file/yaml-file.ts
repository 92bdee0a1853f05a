import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { asError } from "../../base/refusal.ts";
import { badInput, type Failure } from "../exit-code.ts";
import type { FieldError, Path } from "../fields/read.ts";
import { badLine, readLines } from "../input/lines.ts";
import { nameOfSource } from "../input/source.ts";
import { counted } from "../terminal/counted.ts";
import { harmless } from "../terminal/harmless.ts";

export interface YamlFile {
  /** Every single value in it is a text or null. */
  readonly value: unknown;
  /** One failure that lists the problems, each with its line. */
  failure(problems: readonly FieldError[]): Failure;
}

const maxCharacters = 8 * 1024 * 1024;
const maxAliasCount = 10_000;
const maxListedProblems = 20;

const clearerMessages: Record<string, string> = {
  MULTIPLE_DOCS: "a second YAML document starts here; the file must be one",
  DUPLICATE_KEY: "this field is given twice",
  TAB_AS_INDENT: "it is indented with a tab; YAML needs spaces",
  RESOURCE_EXHAUSTION: "it is nested too deeply",
};

/** What copying from a web page or a word processor leaves behind, and is hard to see. */
const pastingHints: [RegExp, string][] = [
  [/\u00a0/, "the line has a no-break space, which YAML does not take for a space"],
  [/[“”‘’]/, "the line has curly quotes, which YAML does not take for quotes"],
  [/^```/, "remove the code fence"],
];

export async function readYamlFile(file: string): Promise<YamlFile> {
  let text = "";
  for await (const line of readLines(file)) {
    text += `${line.text}\n`;
    if (text.length > maxCharacters) throw badLine(file, line.number, `the file has over ${maxCharacters} characters`);
  }
  const lines = new LineCounter();
  // The failsafe schema guesses no types, so `no` and `007` stay what was typed.
  const document = parseDocument(text, {
    schema: "failsafe",
    customTags: ["null"],
    merge: true,
    stringKeys: true,
    lineCounter: lines,
    prettyErrors: false,
  });
  const textLines = text.split("\n");
  function at(offset: number, problem: string): Failure {
    const { line } = lines.linePos(offset);
    const hint = pastingHints.find(([sign]) => sign.test(textLines[line - 1] ?? ""))?.[1];
    return badLine(file, line, harmless(hint ? `${problem} (${hint})` : problem));
  }
  const [flaw] = [...document.errors, ...document.warnings];
  if (flaw) throw at(flaw.pos[0], clearerMessages[flaw.code] ?? `it is not valid YAML: ${flaw.message}`);
  const anchors = new Set<string | undefined>();
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias(_, { source, range }) {
      if (!anchors.has(source))
        throw at(range?.[0] ?? 0, `there is no anchor &${source}; if this is text, put it in quotes`);
    },
  });

  return {
    value: toValue(file, document),
    failure(problems) {
      const listed = problems
        .slice(0, maxListedProblems)
        .map(({ path, message }) => ({ offset: offsetOf(document, path), problem: `${subjectOf(path)}${message}` }))
        .sort((a, b) => a.offset - b.offset)
        .map(({ offset, problem }) => at(offset, problem).message);
      if (problems.length > listed.length)
        listed.push(`and ${counted(problems.length - listed.length, "more problem")}`);
      return badInput([...listed, "Nothing was changed."].join("\n"));
    },
  };
}

function toValue(file: string, document: Document): unknown {
  try {
    return document.toJS({ maxAliasCount });
  } catch (error) {
    throw badInput(`${nameOfSource(file)}: ${asError(error).message}`);
  }
}

function subjectOf(path: Path): string {
  const key = path.findLast((step) => typeof step === "string");
  return key === undefined ? "" : `${key}: `;
}

/** Where the last step of the path that can be found is written. */
function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node) ? node.items.find(({ key }) => isScalar(key) && key.value === step) : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    const written = pair?.key ?? node;
    if (isNode(written)) offset = written.range?.[0] ?? offset;
  }
  return offset;
}
