import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { test as base } from "./box.ts";
import { runCli, scratchFolder } from "./cli.ts";

/** Makes the command take its input and output for a terminal. */
export const inTerminal = {
  NODE_OPTIONS: "--import=data:text/javascript,process.stdin.isTTY=process.stdout.isTTY=true",
};

/**
 * `cli(...args)` runs a command as the admin of `box`, and gives its exit code and what it printed. A last
 * argument that is an object has its `input`, its `env`, or another `client` whose key it is to use.
 */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  async folder({}, use) {
    const folder = await scratchFolder();
    await use(folder);
    await rm(folder, { recursive: true });
  },

  saved: ({ folder }, use) =>
    use(async (name, contents) => {
      await writeFile(join(folder, name), contents);
      return join(folder, name);
    }),

  async cli({ box }, use) {
    const commands = [];
    const split = (args) => (typeof args.at(-1) === "object" ? [args.slice(0, -1), args.at(-1)] : [args, {}]);

    /** Leaves its input open. */
    function start(...given) {
      const [args, { client = box.admin, env }] = split(given);
      const connection = { MESSAGEBOX_URL: box.server.grpcUrl, MESSAGEBOX_KEY: client.key, MESSAGEBOX_RETRY_FOR: "1m" };
      const command = runCli(args, { ...connection, ...env });
      // It may end without reading all of it.
      command.child.stdin.on("error", () => {});
      commands.push(command);
      return command;
    }

    async function cli(...given) {
      const { child, exited } = start(...given);
      const chunks = [];
      child.stdout.on("data", (chunk) => chunks.push(chunk));
      child.stdin.end(split(given)[1].input);
      return { ...(await exited), bytes: Buffer.concat(chunks) };
    }

    /** Its output, once it has succeeded. */
    async function ok(...given) {
      const { code, stdout, stderr } = await cli(...given);
      expect(code, stderr).toBe(0);
      return stdout;
    }

    /** The values that it prints with `--json`. */
    async function json(...given) {
      const [args, options] = split(given);
      return jsonLines(await ok(...args, "--json", options));
    }

    await use(Object.assign(cli, { start, ok, json }));
    await Promise.all(commands.map((command) => command.stop("SIGKILL")));
  },
});

export function jsonLines(text) {
  return text.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/** Matches a command that ended with this code, and said so. */
export function failure(code, text) {
  return { code, stderr: typeof text === "string" ? expect.stringContaining(text) : expect.stringMatching(text) };
}
