import type { Command } from "commander";
import { type ClientFlags, withClient, withClientFlags } from "../client-command.ts";
import { yesFlag } from "../terminal/confirm.ts";
import { printJson, write } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import type { ApplyFlags } from "./apply.ts";

/** Their work is loaded when it is needed, since the other commands have no use for YAML. */
export function addAccountFileCommands(program: Command): void {
  const applying = program
    .command("apply")
    .description("make sites, topics, routes, listeners and the endpoints they name as a YAML file says")
    .argument("<file>", "as export writes it, or - for standard input")
    .option("--dry-run", "show the difference, and change nothing")
    .option("--prune", "also delete the sites, topics, routes and listeners that the file's sections leave out")
    .addOption(yesFlag());
  withClientFlags(applying, [
    "messagebox apply account.yaml --dry-run",
    "messagebox apply account.yaml --prune",
  ]).action(async (file: string, flags: ClientFlags & ApplyFlags) => {
    const { apply } = await import("./apply.ts");
    await withClient(flags, (box) => apply(box, file, flags));
  });

  const exporting = program
    .command("export")
    .description("print the account as a file for apply, without keys or secrets");
  withClientFlags(exporting, ["messagebox export > account.yaml"]).action(async (flags: ClientFlags) => {
    const { exportAccount, toYaml } = await import("./export.ts");
    await withClient(flags, async (box) => {
      const file = await withProgress("Reading the account", () => exportAccount(box));
      await (flags.json ? printJson([file]) : write(toYaml(file)));
    });
  });
}
