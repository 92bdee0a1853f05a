import type { NamedRecord } from "./directory-records.ts";

/** What an admin can change about a listener. */
export interface ListenerSettings {
  url: string;
  packager: string;
  batchSize: number;
  batchWaitMs: number;
  timeoutMs: number;
  maxInFlight: number;
  capturing: boolean;
  sending: boolean;
}

export interface Outage {
  since: number;
  failures: number;
  retryAt: number;
  /** Whether the account has had its notice. */
  isReported: boolean;
}

/** Its site is its mailbox's. */
export interface ListenerRecord extends NamedRecord, ListenerSettings {
  mailboxId: string;
  mailboxKind: "topic" | "feed";
  mailboxName: string;
  /** Stored as it is, since every request is signed with it. */
  secret: string;
  oldSecret: { secret: string; until: number } | null;
  /** Random, and new with each change by an admin. */
  revision: string;
  // The rest changes without an announcement, so a cached record's is stale.
  /** The server that sends for it, so that its limits and its back-off hold across servers. */
  sender: { serverId: string; until: number };
  outage: Outage | null;
  lastError: { message: string; at: number } | null;
  lastSuccessAt: number | null;
}
