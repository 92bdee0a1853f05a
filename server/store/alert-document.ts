export interface Losses {
  expired: number;
  died: number;
}

/** What one mailbox has to report, and what it has reported. */
export interface AlertDocument extends Partial<Losses> {
  /** The mailbox's id. */
  _id: string;
  account: string;
  /** Expired in a feed since its endpoint was last told. */
  untold?: number;
  /** When the losses are to be reported. */
  dueAt?: number;
  /** No report follows another before this. */
  quietUntil?: number;
  /** Losses whose notice is being posted, under this id, by whichever server gets to it. */
  report?: Losses & { id: string };
  /** The latest backlog with overdue messages: its id, and when it was last seen. */
  backlog?: { id: string; seenAt: number };
  /** The backlog of which the account has been told. */
  warnedOf?: string;
}
