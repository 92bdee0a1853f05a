import type { Clock } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import type { Directory } from "../directory/directory.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Database } from "../store/database.ts";

/** What every part of the engine stands on. */
export interface Basics {
  readonly database: Database;
  readonly clock: Clock;
  readonly log: Log;
  readonly directory: Directory;
  readonly serverId: string;
}

/** A write by this server that the majority has confirmed. */
export interface Commit {
  readonly mailbox: Mailbox;
  /** Absent for an insert. */
  readonly before?: Segment;
  readonly after: Segment;
}
