import { createLog } from "../base/log.ts";
import { addAdminKey, createAccount } from "../directory/accounts.ts";
import { Directory } from "../directory/directory.ts";
import { startDatabaseClock } from "../store/database-clock.ts";
import { openDatabase } from "../store/open-database.ts";
import { requireMongodbUri } from "./server-flags.ts";

export function printFirstKey(account: string): Promise<void> {
  return printKey((directory) => createAccount(directory, account));
}

export function printAnotherKey(account: string, name: string): Promise<void> {
  return printKey((directory) => addAdminKey(directory, account, name));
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
