import { asError } from "../base/refusal.ts";
import { type Choice, readyRuns, type Taken, take } from "../mailbox/lease-rules.ts";
import type { Moment } from "../mailbox/run.ts";
import type { Segment, Step } from "../mailbox/segment.ts";
import { readContents, type SliceContents, slicesCovering } from "../store/segment-contents.ts";
import { envelopeAt } from "../store/segment-document.ts";
import { type Leased, toLeased } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";

/** What a share came to. */
export interface Take {
  readonly segment: Segment;
  readonly result: readonly Taken[];
}

/** Commits the shares and delivers them. */
export function takeShares(
  parts: Writing,
  shares: readonly Share[],
  choose: Choice,
  stepFor: (share: Share) => Step,
): Promise<boolean> {
  const edits = shares.map((share) =>
    parts.editor.edit(share.mailbox, share.segment.id, take(choose, share.amount, stepFor(share))),
  );
  return deliver(parts, shares, Promise.all(edits));
}

/** Hand-off: leases a share in a segment that is about to be written anyway. */
export function takeAhead({ mailbox, reader, amount }: Share, segment: Segment, moment: Moment): Take {
  return take(readyRuns, amount, reader.leaseStep(mailbox))(segment, moment);
}

/**
 * Reads the shares' content and, once they are committed, passes it to their readers. Says whether each got
 * as much as was set aside for it.
 */
export async function deliver(
  parts: Writing,
  shares: readonly Share[],
  committed: Promise<readonly (Take | undefined)[]>,
): Promise<boolean> {
  const leased = await withContent(parts, shares, committed).catch((error: unknown) => {
    for (const share of shares) share.reader.fail(share, asError(error));
    throw error;
  });
  for (const [position, share] of shares.entries()) share.reader.receive(share, leased[position] ?? []);
  return shares.every(({ amount }, position) => leased[position]?.length === amount.messages);
}

async function withContent(
  { database, contents }: Writing,
  shares: readonly Share[],
  committed: Promise<readonly (Take | undefined)[]>,
): Promise<Leased[][]> {
  // Content never changes, so it is read beside the write, and again only if that took other messages.
  let [takes, slices] = await Promise.all([
    committed,
    shares.length > 0 ? contents.add(shares) : new Map<string, SliceContents>(),
  ]);
  const isRead = ({ segment, result }: Take) => result.every(({ index }) => slices.get(segment.id)?.covers(index));
  const stored = takes.filter((each) => each !== undefined);
  if (!stored.every(isRead)) {
    const taken = stored.flatMap(({ segment, result }) => result.map(({ index }) => ({ segment, index })));
    slices = await readContents(database, slicesCovering(taken), true);
  }
  return shares.map(({ mailbox }, position) => {
    const taken = takes[position];
    const slice = taken && slices.get(taken.segment.id);
    if (!taken || !slice) return [];
    return toLeased(mailbox, taken.segment, taken.result, (index) => ({
      envelope: envelopeAt(slice.envelopes, index),
      content: slice.contentAt(index),
    }));
  });
}
