import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { readWanted } from "../server/cli/account-file/read-file.ts";
import { readYamlFile } from "../server/cli/account-file/yaml-file.ts";
import { messagePerLine } from "../server/cli/messages/line-formats.ts";
import { readPages } from "../server/cli/messages/line-pages.ts";
import { collect } from "./support/box.ts";
import { root } from "./support/cli.ts";
import { test } from "./support/client-commands.ts";

const [yaml, ndjson] = ["account.yaml", "messages.ndjson"].map((name) =>
  readFileSync(join(root, "test/samples", name), "utf8"),
);

const utf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const crlf = (text) => text.replaceAll("\n", "\r\n");
const changing = (from, to) => (text) => {
  expect(text).toMatch(from);
  return text.replace(from, to);
};

const waysToSave = [
  ["a byte order mark", (text) => `\uFEFF${text}`],
  ["CRLF", crlf],
  ["CR", (text) => text.replaceAll("\n", "\r")],
  ["mixed line ends", changing("\n", "\r\n")],
  ["UTF-16 LE and CRLF", (text) => utf16(crlf(text))],
  ["UTF-16 BE", (text) => utf16(text).swap16()],
  ["no final line end", (text) => text.trimEnd()],
  ["blank lines", (text) => `\n${text.replaceAll("\n", "\n  \n")}\n`],
  ["spaces at line ends", (text) => text.replaceAll("\n", " \t\n")],
];

const wrongEncodings = (line) => [
  ["Windows-1252", (text) => Buffer.from(text, "latin1"), `line ${line}: it has bytes that are not UTF-8`],
  ["UTF-16 without its mark", (text) => Buffer.from(text, "utf16le"), "line 1: it has bytes that are not UTF-8"],
];

describe("an account file", () => {
  const read = async (file) => readWanted(await readYamlFile(file), "").contents;

  test.for([
    ...waysToSave,
    ["comments and a document marker", (text) => `# ours\n---\n${text.replace("90s", "90s # enough")}...\n`],
    ["wider indents", (text) => text.replace(/^ +/gm, (indent) => `    ${indent}`)],
    ["quotes", changing(/: (\S.*)$/gm, ': "$1"')],
    ["other words for true and false", (text) => text.replaceAll("true", "Yes").replace("false", "OFF")],
    [
      "the API's spellings",
      (text) => text.replace("maxFailures", "max_failures").replace("to-device", "DIRECTION_TO_DEVICE"),
    ],
    ["the manual's spellings", (text) => text.replace("to-backend", "to back-end").replace("topics:", "Topics:")],
    ["other units", (text) => text.replace("90s", "1.5 minutes").replace("14d", "2w")],
    ["accents composed another way", (text) => text.normalize("NFD")],
    ["sites as plain names", changing("- name: lyon\n", "- lyon\n")],
    ["an empty value", changing("    packager:", "    timeout:\n    packager:")],
    ["an alias", (text) => text.replace("name: lyon", "name: &home lyon").replaceAll("site: lyon", "site: *home")],
    ["a merge key", changing("lease: 90s", "<<: { lease: 90s }")],
  ])("with %s reads as the clean one", async ([, vary], { saved }) => {
    expect(await read(await saved("varied.yaml", vary(yaml)))).toEqual(await read(await saved("clean.yaml", yaml)));
  });

  test("keeps names that look like other things", async ({ saved }) => {
    const { sites } = await read(await saved("odd.yaml", "sites: [no, 007, 1.10, 0x1F, 2030-01-31, True, 12:30]"));
    expect([...sites.keys()]).toEqual(["no", "007", "1.10", "0x1F", "2030-01-31", "True", "12:30"]);
  });

  const bomb = Array.from({ length: 9 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join("\n");

  test.for([
    ...wrongEncodings(7),
    ["tabs", changing("  createTopics", "\tcreateTopics"), "line 2: it is indented with a tab"],
    ["a field twice", changing("lease: 90s", "lease: 90s\n      lease: 5s"), "line 32: this field is given twice"],
    [
      "a field in two spellings",
      changing("lease: 90s", "max_failures: 1"),
      "line 32: maxFailures: cannot be given together",
    ],
    ["an entry twice", changing("Orléans", "lyon"), 'line 7: sites: the site "lyon" is given twice'],
    ["a misspelt field", changing("lease:", "leese:"), "line 31: leese: is not a field here; there are lifetime"],
    ["a misspelt section", changing("routes:", "rotes:"), "line 42: rotes: is not a field here"],
    [
      "a misplaced field",
      changing("      ordering: by-sender", "    ordering: by-sender"),
      "line 35: ordering: is not a field",
    ],
    ["a secret", changing("packager:", "secret:"), "line 53: secret: is not a field"],
    ["a missing field", changing("    direction: to-backend\n", ""), 'line 28: topics: this entry has no "direction"'],
    ["a duration without a unit", changing("90s", "90"), 'line 31: lease: "90" is not a duration'],
    ["a duration beyond its limit", changing("90s", "13h"), "line 28: topics: milliseconds of lease"],
    ["a leading zero", changing("20", "020"), 'line 54: batchSize: "020" is not a whole number'],
    ["a thousands separator", changing("20", "1,000"), 'line 54: batchSize: "1,000" is not a whole number'],
    [
      "an unknown choice",
      changing("by-sender", "fifo"),
      'line 35: ordering: "fifo" is not one of none, by-group, by-sender',
    ],
    ["a text for a list", changing(/:\n +- job/, ": job, site"), "line 33: requiredHeaders: must be a list"],
    ["two senders", changing("sender:\n", "sender:\n      kind: device\n"), "line 46: site: cannot be given together"],
    ["a no-break space", changing("lease: ", "lease:\u00a0"), /line 31: .*no-break space/],
    ["a code fence", (text) => `\`\`\`yaml\n${text}\`\`\`\n`, /line 1: .*code fence/],
    ["a second document", (text) => `${text}---\nsites: []\n`, "line 56: a second YAML document"],
    ["an alias without its anchor", changing("site: lyon", "site: *home"), "line 11: there is no anchor &home"],
    ["aliases that multiply", () => `a0: &a0 x\n${bomb}`, "alias count"],
    ["nothing in it", () => "# to do\n", "line 1: the file is empty"],
  ])("with %s is refused, by line and cause", async ([, vary, message], { saved }) => {
    await expect(read(await saved("varied.yaml", vary(yaml)))).rejects.toThrow(message);
  });
});

describe("NDJSON", () => {
  const read = async (file) =>
    (await collect(readPages({ file, toMessage: messagePerLine({}) })))
      .flat()
      .map(({ position, message }) => [position, message]);

  test.for([
    ...waysToSave,
    ["a mark on each line, as from joined files", changing(/^(?=.)/gm, "\uFEFF")],
    ["escaped accents", changing("è", "\\u00e8")],
    ["a null", changing('"type"', '"ref":null,"type"')],
  ])("with %s reads as the clean file", async ([, vary], { saved }) => {
    const clean = await read(await saved("clean.ndjson", ndjson));
    expect(clean).toHaveLength(3);
    expect(await read(await saved("varied.ndjson", vary(ndjson)))).toEqual(clean);
  });

  test("keeps characters and line ends whole across the chunks of a large file", async ({ saved }) => {
    const lines = Array.from({ length: 20_000 }, (_, n) => JSON.stringify({ topic: "t", text: `😀é${n}` }));
    const file = await saved("large.ndjson", utf16(lines.join("\r\n")));
    const pages = await collect(readPages({ file, toMessage: messagePerLine({}) }));
    expect(pages.flat().map(({ line, text }) => [line, text])).toEqual(lines.map((text, n) => [n + 1, text]));
  });

  test.for([
    ...wrongEncodings(1),
    ["a line cut short", (text) => text.slice(0, -9), "line 3: it is not one whole JSON value"],
    ["values over several lines", changing(",", ",\n"), "line 1: it is not one whole JSON value"],
    ["an array", (text) => `[${text.trim().replaceAll("\n", ",")}]`, "line 1: it must have fields"],
    ["an unknown field", changing('"type"', '"kind"'), "line 3: kind: is not a field here"],
    ["a number for a text", changing('"order:4711"', "4711"), "line 1: ref: must be text"],
    ["two bodies", changing('"record"', '"text"'), "line 2: text: cannot be given together"],
    ["bad Base64", changing("AP8=", "A?8="), "line 2: data: must be Base64"],
    ["no destination", changing('"topic":"picks",', ""), 'line 1: it must have either a "topic"'],
    ["a body above the limit", changing("brûlée", "x".repeat(2 ** 20)), "line 1: bytes in the body"],
    ["an endless line", (text) => text + "x".repeat(9 * 2 ** 20), "line 4: it is longer than"],
  ])("with %s is refused, by line and cause", async ([, vary, message], { saved }) => {
    await expect(read(await saved("varied.ndjson", vary(ndjson)))).rejects.toThrow(message);
  });
});

test("files as Windows saves them work from start to end", async ({ box, cli, saved }) => {
  await cli.ok("apply", await saved("account.yaml", utf16(crlf(yaml))));
  await cli.ok("post", "--messages", "--header", "job=J8", { input: utf16(crlf(ndjson)) });

  expect((await box.admin.call("ListSites")).sites).toContainEqual(expect.objectContaining({ name: "Orléans" }));
  expect(await box.backend.poll("picks", { maxMessages: 9 })).toMatchObject([
    { body: "Crème brûlée", group: "J7", headers: { job: "J8" } },
    { body: Uint8Array.of(0, 255), record: "sku:A-1" },
    { body: '{"sku":"B-2"}' },
  ]);
});
