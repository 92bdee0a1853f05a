import type { Reason } from "../base/refusal.ts";
import type { Content, Envelope } from "../mailbox/message.ts";

export interface Unreached {
  readonly endpoint: string;
  readonly reason: Reason;
}

/** A message to many feeds. It is stored before its copies, and holds all that any server needs to make them. */
export interface PublicationDocument {
  _id: string;
  account: string;
  /** Random if the sender gave no key. */
  keyHash: string;
  fingerprint: string;
  envelope: Envelope;
  /** Dropped once no copy needs it. */
  content?: Content;
  isShared: boolean;
  size: number;
  labelBytes: number;
  delayMs: number;
  lifetimeMs: number;
  /** The longest among its recipients. */
  historyMs: number;
  /** Frozen and sorted, so that a repeat reaches the same feeds. */
  recipientIds: string[];
  unreached: readonly Unreached[];
  /** Whether every copy has been stored. */
  isComplete: boolean;
  /** When a server next looks whether it needs finishing, or is still needed. */
  dueAt?: number;
  removeAt?: Date;
}
