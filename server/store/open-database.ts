import { asError, attempt } from "../base/refusal.ts";
import { createDatabase, type Database } from "./database.ts";
import { migrate } from "./format.ts";
import { createIndexes } from "./indexes.ts";

/** MongoDB 8.0, the first whose bulk writes say which operation matched. */
const minWireVersion = 25;

/** Connects, checks that this database can keep the promises, and prepares it. */
export async function openDatabase(uri: string): Promise<Database> {
  const database = attempt(() => createDatabase(uri));
  // The driver's text can quote the URI, password and all.
  if (database instanceof Error) {
    throw new Error(`MESSAGEBOX_MONGODB_URI is not valid: ${database.message.replaceAll(uri, "…")}`);
  }
  try {
    await checkDeployment(database);
    await migrate(database);
    await createIndexes(database);
    return database;
  } catch (error) {
    await database.client.close();
    throw error;
  }
}

async function checkDeployment({ client, db }: Database): Promise<void> {
  const address = client.options.srvHost ?? client.options.hosts.join(", ");
  const hello = await db.command({ hello: 1 }).catch((cause: unknown) => {
    throw new Error(
      `Cannot use MongoDB at ${address}: ${asError(cause).message}. ` +
        "Check that it is running, and the address and password in MESSAGEBOX_MONGODB_URI.",
      { cause },
    );
  });
  if (!hello.setName && hello.msg !== "isdbgrid") {
    throw new Error(
      `MongoDB at ${address} is standalone, and Messagebox needs a replica set; one member is enough. ` +
        'Restart mongod with "--replSet rs0", then run "rs.initiate()" in mongosh.',
    );
  }
  if (hello.maxWireVersion < minWireVersion) {
    throw new Error(`MongoDB at ${address} is too old. Upgrade it to 8.0 or later.`);
  }
}
