import { type Batcher, batch } from "../base/batch.ts";
import type { Amount } from "../mailbox/lease-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Database } from "../store/database.ts";
import { readContents, type SliceContents, slicesCovering } from "../store/segment-contents.ts";

/** Messages of one segment. */
export interface Portion {
  readonly segment: Segment;
  readonly amount: Amount;
  /** The indexes among which they lie. */
  readonly span: { from: number; to: number };
}

export type ContentReads = Batcher<readonly Portion[], Map<string, SliceContents>>;

/** Reads the content of many claims in one query. */
export function contentReads(database: Database): ContentReads {
  return batch({
    maxItems: 1000,
    maxBytes: 4 * 1024 * 1024,
    bytesOf: (portions) => portions.reduce((sum, { amount }) => sum + amount.bytes, 0),
    async run(asked) {
      const ends = asked
        .flat()
        .flatMap(({ segment, span }) => [span.from, span.to - 1].map((index) => ({ segment, index })));
      const contents = await readContents(database, slicesCovering(ends), true);
      return asked.map(() => contents);
    },
  });
}
