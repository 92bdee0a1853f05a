import { asError } from "../base/refusal.ts";
import { type Choice, take } from "../mailbox/lease-rules.ts";
import type { Step } from "../mailbox/segment.ts";
import { readContents, slicesCovering } from "../store/segment-contents.ts";
import { envelopeAt } from "../store/segment-document.ts";
import { type Leased, toLeased } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";

/** Commits the shares, reads their content and passes it to their readers. */
export async function takeShares(
  parts: Writing,
  shares: readonly Share[],
  choose: Choice,
  stepFor: (share: Share) => Step,
): Promise<void> {
  if (shares.length === 0) return;
  const leased = await commit(parts, shares, choose, stepFor).catch((error: unknown) => {
    for (const share of shares) share.reader.fail(share, asError(error));
    throw error;
  });
  for (const [position, share] of shares.entries()) share.reader.receive(share, leased[position] ?? []);
}

async function commit(
  { database, directory, editor }: Writing,
  shares: readonly Share[],
  choose: Choice,
  stepFor: (share: Share) => Step,
): Promise<Leased[][]> {
  const edits = shares.map((share) =>
    editor.edit(share.mailbox, share.segment.id, take(choose, share.amount, stepFor(share))),
  );
  // Catching up shows whether a reader has lost its right meanwhile, through whichever server.
  const [edited] = await Promise.all([Promise.all(edits), directory.cache.catchUp()]);
  const taken = edited.flatMap((edit) => edit?.result.map(({ index }) => ({ segment: edit.segment, index })) ?? []);
  const contents = await readContents(database, slicesCovering(taken), true);
  return shares.map(({ mailbox }, position) => {
    const edit = edited[position];
    const slice = edit && contents.get(edit.segment.id);
    if (!edit || !slice) return [];
    return toLeased(mailbox, edit.segment, edit.result, (index) => ({
      envelope: envelopeAt(slice.envelopes, index),
      content: slice.contentAt(index),
    }));
  });
}
