import { type Batcher, batch } from "../base/batch.ts";
import { asError } from "../base/refusal.ts";
import { type Choice, take } from "../mailbox/lease-rules.ts";
import type { Step } from "../mailbox/segment.ts";
import type { Database } from "../store/database.ts";
import { readContents, type SliceContents, slicesCovering } from "../store/segment-contents.ts";
import { envelopeAt } from "../store/segment-document.ts";
import { type Leased, toLeased } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import type { Share } from "./share.ts";

export type ContentReads = Batcher<readonly Share[], Map<string, SliceContents>>;

/** Reads the content of many mailboxes' shares in one query. */
export function contentReads(database: Database): ContentReads {
  return batch({
    maxItems: 1000,
    maxBytes: 4 * 1024 * 1024,
    bytesOf: (shares) => shares.reduce((sum, { amount }) => sum + amount.bytes, 0),
    async run(asked) {
      const ends = asked
        .flat()
        .flatMap(({ segment, span }) => [span.from, span.to - 1].map((index) => ({ segment, index })));
      const contents = await readContents(database, slicesCovering(ends), true);
      return asked.map(() => contents);
    },
  });
}

/**
 * Commits the shares, reads their content and passes it to their readers. Says whether each got as much as
 * was set aside for it.
 */
export async function takeShares(
  parts: Writing,
  shares: readonly Share[],
  choose: Choice,
  stepFor: (share: Share) => Step,
): Promise<boolean> {
  if (shares.length === 0) return true;
  const leased = await commit(parts, shares, choose, stepFor).catch((error: unknown) => {
    for (const share of shares) share.reader.fail(share, asError(error));
    throw error;
  });
  for (const [position, share] of shares.entries()) share.reader.receive(share, leased[position] ?? []);
  return shares.every(({ amount }, position) => leased[position]?.length === amount.messages);
}

async function commit(
  { database, editor, contents }: Writing,
  shares: readonly Share[],
  choose: Choice,
  stepFor: (share: Share) => Step,
): Promise<Leased[][]> {
  const edits = shares.map((share) =>
    editor.edit(share.mailbox, share.segment.id, take(choose, share.amount, stepFor(share))),
  );
  // Content never changes, so it is read beside the write, and again only if that took other messages.
  const [edited, expected] = await Promise.all([Promise.all(edits), contents.add(shares)]);
  const isExpected = edited.every(
    (edit) => edit?.result.every(({ index }) => expected.get(edit.segment.id)?.covers(index)) ?? true,
  );
  const taken = () =>
    edited.flatMap((edit) => edit?.result.map(({ index }) => ({ segment: edit.segment, index })) ?? []);
  const slices = isExpected ? expected : await readContents(database, slicesCovering(taken()), true);
  return shares.map(({ mailbox }, position) => {
    const edit = edited[position];
    const slice = edit && slices.get(edit.segment.id);
    if (!edit || !slice) return [];
    return toLeased(mailbox, edit.segment, edit.result, (index) => ({
      envelope: envelopeAt(slice.envelopes, index),
      content: slice.contentAt(index),
    }));
  });
}
