import { setTimeout } from "node:timers/promises";
import { type Db, MongoClient, MongoServerError } from "mongodb";

export const replicaSet = "messagebox";
const user = "messagebox";
const errorCodes = { authenticationFailed: 18, alreadyInitialized: 23, configurationInProgress: 109 } as const;

export function uriOf(port: number, password?: string): string {
  const login = password ? `${user}:${password}@` : "";
  return `mongodb://${login}127.0.0.1:${port}/messagebox?directConnection=true&authSource=admin`;
}

/** Brings a local mongod from whatever state it was left in to a primary that asks for the password. */
export async function prepareReplicaSet(port: number, password: string, signal: AbortSignal): Promise<void> {
  let client = await connect(uriOf(port, password), signal).catch((error: unknown) => {
    if (!hasCode(error, errorCodes.authenticationFailed)) throw error;
  });
  const isNew = !client;
  // Until the first user exists, MongoDB lets loopback connections do just what follows.
  client ??= await connect(uriOf(port), signal);
  try {
    const admin = client.db("admin");
    await configure(admin, port, signal);
    while (!(await admin.command({ hello: 1 })).isWritablePrimary) await setTimeout(25, undefined, { signal });
    if (isNew) await admin.command({ createUser: user, pwd: password, roles: ["root"] });
  } finally {
    await client.close();
  }
}

/** A member remembers its port, so each start tells it the new one. */
async function configure(admin: Db, port: number, signal: AbortSignal): Promise<void> {
  const config = { _id: replicaSet, version: 1, members: [{ _id: 0, host: `127.0.0.1:${port}` }] };
  for (;;) {
    try {
      await admin.command({ replSetInitiate: config }).catch((error: unknown) => {
        if (!hasCode(error, errorCodes.alreadyInitialized)) throw error;
        return admin.command({ replSetReconfig: config, force: true });
      });
      return;
    } catch (error) {
      if (!hasCode(error, errorCodes.configurationInProgress)) throw error;
      await setTimeout(25, undefined, { signal });
    }
  }
}

/** Waits for as long as mongod takes to recover and listen. */
async function connect(uri: string, signal: AbortSignal): Promise<MongoClient> {
  for (;;) {
    signal.throwIfAborted();
    try {
      return await MongoClient.connect(uri, { serverSelectionTimeoutMS: 200 });
    } catch (error) {
      if (hasCode(error, errorCodes.authenticationFailed)) throw error;
    }
  }
}

function hasCode(error: unknown, code: number): boolean {
  return error instanceof MongoServerError && error.code === code;
}
