import { execFile } from "node:child_process";
import { cp, rm, symlink } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { root, scratchFolder } from "./support/cli.ts";

test("the command loads with its output piped and its dependencies linked, as pnpm installs them", async () => {
  const folder = await scratchFolder();
  onTestFinished(() => rm(folder, { recursive: true }));
  for (const name of ["dist", "package.json"]) await cp(join(root, name), join(folder, name), { recursive: true });
  await symlink(join(root, "node_modules"), join(folder, "node_modules"));

  const main = join(folder, "dist/server/cli/main.js");
  const { stdout } = await promisify(execFile)(process.execPath, [main, "dev", "--help"]);
  expect(stdout).toContain("Usage: messagebox dev");
});
