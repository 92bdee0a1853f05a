// Follows each guide as its reader would. docs/contributing.md says what becomes of each kind of code block.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import getPort from "get-port";
import { quote } from "shell-quote";
import { expect, onTestFinished, test } from "vitest";
import { anyPorts, root, runCli, scratchFolder, userEnvironment } from "./support/cli.ts";
import { dropDatabase, newDatabaseUri } from "./support/databases.ts";
import { tokensOf } from "./support/manual.ts";

const guides = [
  "README.md",
  ...["backend", "devices", "curl", "listeners", "feeds", "ordering", "inspection"].map((name) => `docs/${name}.md`),
];
/** Stands in for npx, which takes longer to start than the command. */
const npx = `npx() { [ "$1" = messagebox ] && ${quote([process.execPath, join(root, "dist/server/cli/main.js")])} "\${@:2}"; }`;
const lastLine = "the page has run to its end";

function blocksOf(page) {
  return tokensOf(page, "code").map(({ lang, text }) => {
    const [language, file] = lang.split(" ");
    return { language: text.startsWith("npm start") ? "start" : language, file, text };
  });
}

function unnamed(page, wanted) {
  return blocksOf(page)
    .filter(({ language, file }) => language === wanted && !file)
    .map(({ text }) => text);
}

/** Whole lines, in which `…` stands for anything. */
function toPattern(output) {
  return new RegExp(`^${output.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&").replaceAll("…", ".*")}$`, "m");
}

/** Gives a function that puts this run's ports in place of the manual's. */
async function startDev(page, folder, files) {
  const flags = unnamed(page, "start")
    .flatMap((command) => /^npm start -- (.*)/.exec(command)?.[1].split(" ") ?? [])
    .map((word) => (files.some(({ file }) => file === word) ? join(folder, word) : word));
  const uri = newDatabaseUri();
  const args = ["dev", "--data-dir", join(folder, ".messagebox"), ...anyPorts, ...flags];
  const server = runCli(args, { MESSAGEBOX_MONGODB_URI: uri });
  onTestFinished(() => server.stop().then(() => dropDatabase(uri)));
  const { httpUrl, grpcUrl } = await server.serving();
  const ports = {
    8470: new URL(httpUrl).port,
    8471: new URL(grpcUrl).port,
    8490: await getPort({ host: "127.0.0.1" }),
  };
  return (code) => code.replace(/\b84(70|71|90)\b/g, (port) => ports[port]);
}

/** Resolves once every pattern has been printed, and fails if the script ends without that. */
async function runUntilPrinted(script, folder, patterns) {
  // In a group of its own, so that what it leaves in the background can be ended with it.
  const shell = spawn("bash", ["-euo", "pipefail", "-c", script], {
    cwd: folder,
    env: userEnvironment(),
    detached: true,
  });
  let isClosed = false;
  const closed = once(shell, "close").then(() => (isClosed = true));
  onTestFinished(async () => {
    if (!isClosed) process.kill(-shell.pid, "SIGKILL");
    await closed;
  });
  const printed = { stdout: "", stderr: "" };
  for (const name in printed) shell[name].setEncoding("utf8").on("data", (text) => (printed[name] += text));

  const missing = () => patterns.filter((pattern) => !pattern.test(printed.stdout));
  const isOver = () => missing().length === 0 || isClosed || shell.exitCode > 0;
  try {
    await expect.poll(isOver, { timeout: 90_000 }).toBe(true);
  } finally {
    expect(missing(), `${printed.stdout}\n${printed.stderr}`).toEqual([]);
  }
}

test.for(guides)("the examples of %s print what it says", async (page) => {
  const folder = await scratchFolder();
  onTestFinished(() => rm(folder, { recursive: true }));
  const files = guides.flatMap(blocksOf).filter(({ file }) => file);
  const save = (withPorts) =>
    Promise.all(
      [...new Set(files.map(({ file }) => file))].map((name) => {
        const parts = files.filter(({ file }) => file === name).map(({ text }) => text);
        return writeFile(join(folder, name), withPorts(parts.join("\n")));
      }),
    );
  files.push({ file: "page.mjs", text: [...unnamed(page, "js"), `console.log("${lastLine}");`].join("\n") });
  await symlink(join(root, "node_modules"), join(folder, "node_modules"));
  // Twice, since the server may load a file, and only then tells its ports.
  await save((code) => code);
  const withPorts = await startDev(page, folder, files);
  await save(withPorts);

  const outputs = unnamed(page, "text");
  expect(outputs).not.toEqual([]);
  const script = withPorts([npx, ...unnamed(page, "sh"), "node page.mjs"].join("\n"));
  await runUntilPrinted(script, folder, [...outputs, lastLine].map(toPattern));
});
