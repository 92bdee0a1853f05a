import { AdminService, EndpointService, MailboxService, MessageService } from "../../../sdk/node.ts";
import { createProgram } from "../../../server/cli/program.ts";
import { pagePaths } from "../../../server/panel/shell/page-paths.ts";
import { calls } from "./calls.ts";
import { clientCommands } from "./client-commands.ts";
import { pages } from "./pages.ts";
import { serverCommands } from "./server-commands.ts";
import { subjectOf } from "./time-row.ts";

export const allRows = { calls, commands: { ...clientCommands, ...serverCommands }, pages };

/** The calls of the protos, the commands and the panel's pages that have no row. */
export async function withoutRows(rows = allRows) {
  const methods = [MessageService, MailboxService, EndpointService, AdminService].flatMap(({ methods }) => methods);
  const missing = (wanted, timed) => wanted.filter((name) => !timed.includes(name));
  return [
    ...missing(
      methods.map(({ name }) => name),
      Object.keys(rows.calls).map(subjectOf),
    ),
    ...missing(commandsOf(await createProgram()), Object.keys(rows.commands).map(subjectOf)),
    ...missing(
      pagePaths,
      Object.values(rows.pages).map(({ path }) => path),
    ).map((path) => `#/${path}`),
  ];
}

function commandsOf({ commands }) {
  return commands.flatMap((command) =>
    command.commands.length > 0 ? commandsOf(command).map((name) => `${command.name()} ${name}`) : command.name(),
  );
}
