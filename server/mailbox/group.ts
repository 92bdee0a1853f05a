import { hashOf } from "./fingerprint.ts";
import type { Envelope } from "./message.ts";
import type { Coalescing, Mailbox } from "./settings.ts";

/** A segment's part in a sequence of segments: those of an ordered group, or of one coalescing record. */
export interface Group {
  /** Starts with the mailbox's id. */
  readonly key: string;
  /** Only the head hands out messages, and a group has at most one. */
  readonly isHead: boolean;
  readonly coalescing: Coalescing;
  /** Under keep-first, the type of all its messages. */
  readonly type: string;
  /** Under keep-latest: it found a message of its record waiting. */
  readonly tookPlace: boolean;
}

/** Where both are set, ordering wins, since it drops nothing. A request is never coalesced. */
export function groupOf(
  { id, settings: { ordering, coalescing } }: Mailbox,
  { envelope, isRequest }: { envelope: Envelope; isRequest: boolean },
): Group | null {
  if (ordering !== "none") {
    const label = ordering === "bySender" ? envelope.senderId : envelope.group;
    return newGroup(id + hashOf(ordering, label), "none", "");
  }
  if (coalescing === "none" || !envelope.record || isRequest) return null;
  const key = id + hashOf("record", envelope.recordScope, envelope.record);
  return newGroup(key, coalescing, coalescing === "keepFirst" ? envelope.type : "");
}

function newGroup(key: string, coalescing: Coalescing, type: string): Group {
  return { key, isHead: false, coalescing, type, tookPlace: false };
}

/** Whether messages of one group may share a segment. */
export function coalescesAlike(a: Group | null, b: Group | null): boolean {
  return a?.coalescing === b?.coalescing && a?.type === b?.type;
}
