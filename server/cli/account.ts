import { Command } from "commander";
import { createLog } from "../base/log.ts";
import { addAdminKey, createAccount } from "../directory/accounts.ts";
import { Directory } from "../directory/directory.ts";
import { startDatabaseClock } from "../store/database-clock.ts";
import { openDatabase } from "../store/open-database.ts";
import { requireMongodbUri } from "./server-flags.ts";

export function accountCommand(): Command {
  const command = new Command("account").description("manage accounts, in the MongoDB in MESSAGEBOX_MONGODB_URI");
  command
    .command("create <name>")
    .description("create an account, and print its first admin key")
    .action((name: string) => printKey((directory) => createAccount(directory, name)));
  command
    .command("add-key <account> <name>")
    .description("add an admin key to an account whose keys are lost, and print it")
    .action((account: string, name: string) => printKey((directory) => addAdminKey(directory, account, name)));
  return command;
}

async function printKey(makeKey: (directory: Directory) => Promise<string>): Promise<void> {
  const database = await openDatabase(requireMongodbUri());
  try {
    const clock = await startDatabaseClock(database, createLog("warn"));
    const key = await makeKey(new Directory(database, clock)).finally(clock.stop);
    console.error("The admin key follows. Save it now: it cannot be shown again.");
    console.log(key);
  } finally {
    await database.client.close();
  }
}
