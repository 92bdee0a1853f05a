import { groupBy } from "../base/group-by.ts";
import { Refusal } from "../base/refusal.ts";
import { keyReused, type PostKey } from "../mailbox/fingerprint.ts";
import type { Group } from "../mailbox/group.ts";
import { segmentId } from "../mailbox/ids.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Database } from "../store/database.ts";
import { findKeys, findStoredIds } from "../store/segment-reads.ts";
import type { CallOrder } from "./call-order.ts";

/** Messages that are stored side by side, all or none, under at most one key. They fit one segment. */
export interface Posting {
  readonly mailbox: Mailbox;
  readonly drafts: readonly Draft[];
  readonly key: PostKey | undefined;
  readonly group: Group | null;
  /** Its place in its call, which matters within a group. */
  readonly order: CallOrder;
  readonly position: number;
}

/** Where a posting lies: just stored, or since the first time that its key was used. */
export interface Placement {
  readonly segmentId: string;
  readonly from: number;
  readonly count: number;
  readonly duplicate: boolean;
}

/** A collision whose key cannot be found was rolled back or has just been removed, and that is rare. */
export function keyInFlux(): Refusal {
  return new Refusal("UNAVAILABLE", "the key is in flux; try again");
}

/** A copy needs no key, since its id is its feed's and its publication's. */
export function copyIdOf({ mailbox, drafts }: Posting): string | undefined {
  const copyOf = drafts[0]?.copyOf;
  return copyOf && segmentId(mailbox.id, copyOf.publicationId);
}

/** The committed placements of those postings that were stored before. */
export async function findEarlier(
  database: Database,
  postings: readonly Posting[],
): Promise<Map<Posting, Placement | Refusal>> {
  const earlier = new Map<Posting, Placement | Refusal>();
  const copies = new Map<string, Posting>();
  for (const posting of postings) {
    const id = copyIdOf(posting);
    if (id) copies.set(id, posting);
  }
  for (const id of await findStoredIds(database, [...copies.keys()])) {
    const copy = copies.get(id);
    if (copy) earlier.set(copy, { segmentId: id, from: 0, count: 1, duplicate: true });
  }
  const keyed = postings.filter((posting) => posting.key);
  for (const [mailboxId, inMailbox] of groupBy(keyed, (posting) => posting.mailbox.id)) {
    const hashes = inMailbox.map(({ key }) => key?.hash ?? "");
    const byHash = new Map((await findKeys(database, mailboxId, hashes)).map((key) => [key.hash, key]));
    for (const posting of inMailbox) {
      const first = byHash.get(posting.key?.hash ?? "");
      if (first) earlier.set(posting, repeatOf(posting, first.fingerprint, first));
    }
  }
  return earlier;
}

export function repeatOf(
  { key }: Posting,
  firstFingerprint: string | undefined,
  { segmentId, from, count }: Omit<Placement, "duplicate">,
): Placement | Refusal {
  return key?.fingerprint === firstFingerprint ? { segmentId, from, count, duplicate: true } : keyReused();
}
