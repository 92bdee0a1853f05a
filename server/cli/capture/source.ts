import { type Db, MongoNetworkError, MongoServerError, MongoServerSelectionError } from "mongodb";
import { asError, attempt, quote } from "../../base/refusal.ts";
import { createClient } from "../../store/client.ts";

/** Shut down, stepped down or not primary, and a cursor that was lost with its server. */
const outageCodes = new Set([6, 7, 43, 89, 91, 189, 9001, 10107, 11600, 11602, 13435, 13436]);
/** ChangeStreamFatalError and ChangeStreamHistoryLost. */
const historyLostCodes = new Set([280, 286]);

/** Connects to the application's database, and checks that the collections are there to be watched. */
export async function openSource(collections: readonly string[]): Promise<Db> {
  const uri = process.env.MESSAGEBOX_CAPTURE_URI;
  if (!uri) throw new Error("Set MESSAGEBOX_CAPTURE_URI to the application's database, as in mongodb://HOST/DATABASE.");
  // Only what is committed, or a change that is rolled back would have reached the listener.
  const options = {
    readConcern: { level: "majority" },
    readPreference: "primary",
    serverSelectionTimeoutMS: 10_000,
  } as const;
  const client = attempt(() => createClient(uri, { ...options, socketTimeoutMS: 120_000, bsonRegExp: true }));
  // The driver's text can quote the URI, password and all.
  if (client instanceof Error)
    throw new Error(`MESSAGEBOX_CAPTURE_URI is not valid: ${client.message.replaceAll(uri, "…")}`);
  try {
    await checkSource(client.db(), collections);
    return client.db();
  } catch (cause) {
    await client.close();
    throw new Error(`Cannot capture from MESSAGEBOX_CAPTURE_URI: ${asError(cause).message}`, { cause });
  }
}

export function isOutage(error: unknown): boolean {
  return (
    error instanceof MongoNetworkError || error instanceof MongoServerSelectionError || hasCode(error, outageCodes)
  );
}

export function isHistoryLost(error: unknown): boolean {
  return hasCode(error, historyLostCodes);
}

function hasCode(error: unknown, codes: ReadonlySet<number>): boolean {
  return error instanceof MongoServerError && codes.has(Number(error.code));
}

/** A misspelt name would otherwise be watched for ever, in silence. */
async function checkSource(db: Db, collections: readonly string[]): Promise<void> {
  const { setName, msg } = await db.command({ hello: 1 });
  if (!setName && msg !== "isdbgrid") throw new Error("it is standalone, and only a replica set reports its changes.");
  const found = await db
    .listCollections({ type: "collection" }, { nameOnly: true, authorizedCollections: true })
    .toArray();
  const missing = collections.find((wanted) => !found.some(({ name }) => name === wanted));
  if (missing !== undefined)
    throw new Error(`the database ${quote(db.databaseName)} has no collection ${quote(missing)}.`);
}
