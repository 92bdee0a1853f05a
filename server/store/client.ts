import type { EventEmitter } from "node:events";
import { createRequire } from "node:module";
import { MongoClient, type MongoClientOptions } from "mongodb";

/** The little that we use of a class that the driver keeps to itself. `test/database-client.test.ts` pins it. */
declare class DriverConnection extends EventEmitter {
  /** Why it was closed. */
  readonly error: Error | null;
  writeCommand(command: unknown, options: unknown): Promise<void>;
}

const { Connection }: { Connection: typeof DriverConnection } = createRequire(import.meta.url)(
  "mongodb/lib/cmap/connection.js",
);

/**
 * While the driver waits for a socket to take a command, it misses the end of the connection: it waits for
 * ever, past every time-out, or throws the socket's own error, which it neither retries nor names as its own.
 */
class ConnectionThatEnds extends Connection {
  override writeCommand(command: unknown, options: unknown): Promise<void> {
    return new Promise((resolve, reject) => {
      const fail = (): void => reject(this.error);
      this.once("close", fail);
      super
        .writeCommand(command, options)
        .then(resolve, reject)
        .finally(() => this.off("close", fail));
    });
  }
}

/** A client whose every command ends. */
export function createClient(uri: string, options: MongoClientOptions): MongoClient {
  return new MongoClient(uri, { ...options, connectionType: ConnectionThatEnds } as MongoClientOptions);
}
