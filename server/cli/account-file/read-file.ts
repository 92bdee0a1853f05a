import type { JsonObject } from "@bufbuild/protobuf";
import { asError, quote } from "../../base/refusal.ts";
import { entriesOf, FieldError, findByName, type Path, readMessage } from "../fields/read.ts";
import { checkEntry } from "./check-entry.ts";
import { type Contents, emptyContents, nameOf, type SectionName, sectionNames, sections } from "./sections.ts";
import type { YamlFile } from "./yaml-file.ts";

/** What a file asks for. */
export interface Wanted {
  readonly contents: Contents;
  /** Where the sections that it has, and their entries, stand in it. */
  readonly sectionPaths: ReadonlyMap<SectionName, Path>;
  readonly entryPaths: ReadonlyMap<JsonObject, Path>;
}

/** Fails with every problem that the file shows by itself. `ownSite` is what `./` stands for. */
export function readWanted(file: YamlFile, ownSite: string): Wanted {
  const contents = emptyContents();
  const sectionPaths = new Map<SectionName, Path>();
  const entryPaths = new Map<JsonObject, Path>();
  const problems: FieldError[] = [];

  function noting(path: Path, work: () => void): void {
    try {
      work();
    } catch (error) {
      problems.push(error instanceof FieldError ? error : new FieldError(path, asError(error).message));
    }
  }

  function addEntry(section: SectionName, typed: unknown, path: Path): void {
    const { schema, fields, required, noun } = sections[section];
    const entry = readMessage(
      schema,
      section === "sites" && typeof typed === "string" ? { name: typed } : typed,
      path,
      fields,
    );
    const missing = required.find((field) => !(field in entry));
    if (missing) throw new Error(`this entry has no ${quote(missing)}`);
    checkEntry(section, entry, ownSite);
    const name = nameOf(section, entry);
    if (contents[section].has(name)) throw new Error(`the ${noun} ${quote(name)} is given twice`);
    contents[section].set(name, entry);
    entryPaths.set(entry, path);
  }

  function addSection(key: string, typed: unknown): void {
    const section = findByName(sectionNames, String, key, [key]);
    if (sectionPaths.has(section)) throw new Error("is given twice");
    if (typed === null) return;
    sectionPaths.set(section, [key]);
    if (section === "account") addEntry(section, typed, [key]);
    else if (!Array.isArray(typed)) throw new Error('must be a list, with "- " before each entry');
    else for (const [at, entry] of typed.entries()) noting([key, at], () => addEntry(section, entry, [key, at]));
  }

  noting([], () => {
    if (file.value === null) throw new Error("the file is empty");
    if (typeof file.value !== "object" || Array.isArray(file.value)) {
      throw new Error(`the file must have sections, each with a colon: ${sectionNames.join(", ")}`);
    }
    for (const [key, typed] of entriesOf(file.value, [])) noting([key], () => addSection(key, typed));
  });
  if (problems.length > 0) throw file.failure(problems);
  return { contents, sectionPaths, entryPaths };
}
