import { execFile } from "node:child_process";
import { cp, mkdir, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { root } from "../support/cli.ts";

/** A user's shell: none of this checkout's programs, and nothing that the npm which runs us has set for itself. */
export const userEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) =>
        !/^(MESSAGEBOX_|NODE_(ENV|PATH)$|npm_(?!config_)|npm_config_(ignore_scripts|local_prefix)$)/.test(name),
    ),
  ),
  PATH: process.env.PATH.split(delimiter)
    .filter((folder) => !folder.includes("node_modules/.bin"))
    .join(delimiter),
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_prefer_offline: "true",
};

/** Gives what the command printed. If it fails, so does the error, since `tsc` reports on standard output. */
export async function runIn(cwd, [program, ...args], env = {}) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env: { ...userEnv, ...env } }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

/** What a fresh clone would hold if the working tree were committed. */
export async function copySources(folder) {
  const list = async (...which) => (await runIn(root, ["git", "ls-files", "-z", ...which])).split("\0");
  const deleted = await list("--deleted");
  for (const file of await list("--cached", "--others", "--exclude-standard")) {
    if (file && !deleted.includes(file)) await cp(join(root, file), join(folder, file));
  }
  return folder;
}

/** An empty project, into which these are then installed. */
export async function projectWith(folder, ...packages) {
  await mkdir(folder);
  await writeFile(join(folder, "package.json"), JSON.stringify({ private: true, type: "module" }));
  await runIn(folder, ["npm", "install", ...packages]);
  return folder;
}
