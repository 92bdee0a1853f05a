import { execFile } from "node:child_process";
import { readFile, rm, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { anyPorts, root, runCli, scratchFolder } from "./support/cli.ts";

test("the README's example runs against the built SDK", async () => {
  const folder = await scratchFolder();
  const server = runCli(["dev", "--data-dir", join(folder, ".messagebox"), ...anyPorts]);
  onTestFinished(() => server.stop().then(() => rm(folder, { recursive: true })));
  const { grpcUrl } = await server.serving();
  const [, example] = /```js\n(.*?)```/s.exec(await readFile(join(root, "README.md"), "utf8"));
  await writeFile(join(folder, "hello.mjs"), example.replace("http://127.0.0.1:8471", grpcUrl));
  await symlink(join(root, "node_modules"), join(folder, "node_modules"));

  const { stdout } = await promisify(execFile)(process.execPath, ["hello.mjs"], { cwd: folder });
  expect(stdout).toBe('device {"pick":4711}\n');
});
