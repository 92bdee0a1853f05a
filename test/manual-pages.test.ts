import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import GithubSlugger from "github-slugger";
import { expect, test } from "vitest";
import { createProgram } from "../server/cli/program.ts";
import { limits } from "../server/mailbox/limits.ts";
import { root } from "./support/cli.ts";
import { pages, tokensOf } from "./support/manual.ts";

function relativeLinksOf(page) {
  return tokensOf(page, "link", "image")
    .filter(({ href }) => !URL.canParse(href))
    .map(({ href }) => {
      const [path, anchor] = decodeURI(href).split("#");
      return { href, anchor, target: path ? join(dirname(page), path) : page };
    });
}

function anchorsOf(page) {
  const slugger = new GithubSlugger();
  return tokensOf(page, "heading").map(({ text }) => slugger.slug(text));
}

/** The cells of the tables under a heading, without their backticks. */
function rowsUnder(page, heading) {
  const tokens = tokensOf(page, "heading", "table");
  const table = tokens[tokens.findIndex(({ text }) => text === heading) + 1];
  return table.rows.map((cells) => cells.map(({ text }) => text.replaceAll("`", "")));
}

const documentedFlags = (heading) => rowsUnder("docs/configuration.md", heading).map((row) => row.slice(0, 3));
const withSubcommands = (command) => [command, ...command.commands.flatMap(withSubcommands)];

/** Flag, variable and default, as `--help` has them. */
function toRow({ long, envVar = "", defaultValue = "", defaultValueDescription }) {
  return [long, envVar, String(defaultValueDescription ?? defaultValue)];
}

test("every relative link and anchor resolves", () => {
  const anchors = new Map(pages.map((page) => [page, anchorsOf(page)]));
  const broken = pages.flatMap((page) =>
    relativeLinksOf(page)
      .filter(({ target, anchor }) =>
        anchor ? !anchors.get(target)?.includes(anchor) : !existsSync(join(root, target)),
      )
      .map(({ href }) => `${page}: ${href}`),
  );
  expect(broken).toEqual([]);
});

test("the README leads to every page", () => {
  expect(["README.md", ...relativeLinksOf("README.md").map(({ target }) => target)]).toEqual(
    expect.arrayContaining(pages),
  );
});

test("the configuration page has the flags, variables and defaults of the commands' help", async () => {
  const program = await createProgram();
  const optionsOf = (name) => program.commands.find((command) => command.name() === name).options;
  const [server, client] = ["The server", "Commands that call a server"].map(documentedFlags);

  expect(server).toEqual(optionsOf("dev").map(toRow));
  expect(server).toEqual(expect.arrayContaining(optionsOf("serve").map(toRow)));
  const connection = optionsOf("post").filter(({ helpGroupHeading }) => helpGroupHeading === "Connection:");
  expect(client).toEqual(connection.map(toRow));
  const withVariables = withSubcommands(program).flatMap(({ options }) => options.filter(({ envVar }) => envVar));
  expect([...server, ...client]).toEqual(expect.arrayContaining(withVariables.map(toRow)));
});

test("the configuration page has every variable that is read without a flag", () => {
  const read = readdirSync(join(root, "server"), { recursive: true })
    .filter((name) => name.endsWith(".ts"))
    .flatMap((name) => readFileSync(join(root, "server", name), "utf8").match(/(?<=env\.)MESSAGEBOX_\w+/g) ?? []);
  expect(new Set(rowsUnder("docs/configuration.md", "Secrets").map(([name]) => name))).toEqual(new Set(read));
});

test("the API page names every limit", () => {
  const named = rowsUnder("docs/api.md", "Limits").flatMap(([names]) => names.split(", "));
  expect(named.sort()).toEqual(Object.keys(limits).sort());
});
