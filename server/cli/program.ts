import { Command } from "commander";
import { version } from "../base/version.ts";
import { addAccountCommands } from "./account.ts";
import { addAccountFileCommands } from "./account-file/commands.ts";
import { addEndpointCommands } from "./admin/endpoints.ts";
import { addKeyCommands } from "./admin/keys.ts";
import { addListenerCommands } from "./admin/listeners.ts";
import { addMessageCommands } from "./admin/messages.ts";
import { addReportCommands } from "./admin/reports.ts";
import { addRouteCommands } from "./admin/routes.ts";
import { addSiteCommands } from "./admin/sites.ts";
import { addTopicCommands } from "./admin/topics.ts";
import { exitCodesHelp } from "./exit-code.ts";
import { addPollCommand } from "./messages/poll.ts";
import { addPostCommand } from "./messages/post.ts";
import { addRequestCommands } from "./messages/request.ts";
import { addRespondCommand } from "./messages/respond.ts";
import { addSettleCommands } from "./messages/settle.ts";
import { addTailCommand } from "./messages/tail.ts";
import { harmlessLines } from "./terminal/harmless.ts";

const groups: Record<string, ((program: Command) => void)[]> = {
  "Send and receive:": [
    addPostCommand,
    addPollCommand,
    addTailCommand,
    addRequestCommands,
    addRespondCommand,
    addSettleCommands,
  ],
  "Inspect:": [addMessageCommands, addReportCommands],
  "Manage:": [
    addAccountFileCommands,
    addSiteCommands,
    addTopicCommands,
    addEndpointCommands,
    addKeyCommands,
    addRouteCommands,
    addListenerCommands,
    addAccountCommands,
  ],
};

/** Has every command, or at least the `chosen` one. */
export async function createProgram(chosen?: string): Promise<Command> {
  const program = new Command("messagebox")
    .description("A durable mailbox service between back-ends and fleets of mobile devices")
    .version(version)
    .exitOverride()
    .configureOutput({ outputError: (text, write) => write(harmlessLines(text)) })
    .addHelpText(
      "after",
      `
Commands use the server of "messagebox dev" in this folder, or else --url with a key in MESSAGEBOX_KEY.
Each has its own --help, with examples.

${exitCodesHelp}`,
    );
  for (const [heading, adders] of Object.entries(groups)) {
    program.commandsGroup(heading);
    for (const add of adders) add(program);
  }

  // These load the whole server, which a client command should not wait for.
  if (!program.commands.some((command) => command.name() === chosen)) {
    program
      .commandsGroup("Run:")
      .addCommand((await import("./dev.ts")).devCommand())
      .addCommand((await import("./serve.ts")).serveCommand())
      .addCommand((await import("./shard.ts")).shardCommand())
      .addCommand((await import("./capture/command.ts")).captureCommand());
  }
  program.commandsGroup("Help:").helpCommand(true);
  return program;
}
