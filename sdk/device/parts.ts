import type { Connection } from "./connection.ts";
import type { Identity } from "./identity.ts";
import type { ServerClock } from "./server-clock.ts";
import type { Shelves } from "./shelves.ts";
import type { Store } from "./store.ts";

/** What the pieces of an open device share. */
export interface Parts {
  readonly store: Store;
  readonly shelves: Shelves;
  readonly identity: Identity;
  readonly clock: ServerClock;
  readonly connection: Connection;
  readonly onError: (error: unknown) => void;
}
