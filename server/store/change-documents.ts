/** A record of the directory that has changed. Servers read the record itself to learn how. */
export interface Subject {
  readonly kind: "account" | "site" | "topic" | "route" | "listener" | "identity";
  readonly account: string;
  readonly id: string;
}

/** A reader has opened a stream, which supersedes its older ones. */
export interface StreamOpened {
  readonly kind: "stream";
  readonly reader: string;
  readonly stream: string;
}

export type Change = Subject | StreamOpened;

export interface ChangeDocument {
  /** Counts up without gaps, so that a server can tell what it has missed. */
  _id: number;
  changes: readonly Change[];
}

/** Written before a change, so that any server can finish it if its author dies. */
export interface FollowUpDocument {
  _id: string;
  subject: Subject;
  dueAt: number;
}
