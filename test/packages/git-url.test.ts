import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { test } from "vitest";
import { scratchUntilEnd } from "../interop/programs.ts";
import { expectDevToServe } from "./installed-command.ts";
import { copySources, projectWith, runIn } from "./project.ts";

test("messagebox installs from a git URL, and then serves", { timeout: 600_000 }, async () => {
  const folder = await scratchUntilEnd();
  const repository = await copySources(join(folder, "repository"));
  const git = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  for (const args of [["init"], ["add", "."], ["commit", "--message", "Sources"]]) {
    await runIn(repository, [...git, ...args]);
  }

  await expectDevToServe(await projectWith(join(folder, "project"), `git+${pathToFileURL(repository)}`));
});
