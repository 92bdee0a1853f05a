import { type Command, Option } from "commander";
import type { Messagebox } from "../../sdk/node.ts";
import { type ConnectionFlags, connectTo, type DemoKey, demoKeys, withConnectionFlags } from "./connection.ts";
import { badInput } from "./exit-code.ts";
import { parseDuration } from "./fields/flag-values.ts";
import { flag } from "./flag.ts";

export interface ClientFlags extends ConnectionFlags {
  readonly json?: boolean;
  readonly as?: DemoKey;
  readonly retryFor: number;
  /** Only an endpoint has a feed, so with this the dev server's key is the back-end's. */
  readonly ownFeed?: boolean;
}

/** Adds what every command that calls a server has. It comes after the command's own flags. */
export function withClientFlags(command: Command, examples: readonly string[]): Command {
  command.option("--json", "print JSON, one value a line").optionsGroup("Connection:");
  return withConnectionFlags(command)
    .addOption(new Option("--as <key>", "which of the dev server's keys to use, if not the admin's").choices(demoKeys))
    .addOption(
      flag("--retry-for <duration>", "how long to keep trying while the server cannot be reached")
        .argParser(parseDuration)
        .default(3000, "3s"),
    )
    .addHelpText("after", `\nExamples:\n${examples.map((example) => `  ${example}`).join("\n")}`);
}

export async function withClient(flags: ClientFlags, work: (box: Messagebox) => Promise<void>): Promise<void> {
  if (flags.as && process.env.MESSAGEBOX_KEY) throw badInput("Give either --as or MESSAGEBOX_KEY, not both.");
  const box = await connectTo(flags, flags.as ?? (flags.ownFeed ? "backend" : "admin"), { retryFor: flags.retryFor });
  await work(box).finally(() => box.close());
}
