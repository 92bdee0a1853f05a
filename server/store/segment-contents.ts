import { groupBy } from "../base/group-by.ts";
import type { Content } from "../mailbox/message.ts";
import { maxSegmentMessages } from "../mailbox/new-segment.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Database } from "./database.ts";
import type { SegmentDocument, StoredEnvelope } from "./segment-document.ts";
import { byIds, uncommitted } from "./segment-reads.ts";

/** The messages of a segment from index `from` until before `to`. */
export interface Slice {
  readonly segmentId: string;
  readonly from: number;
  readonly to: number;
  readonly isWhole: boolean;
}

/** The shortest slices that include these messages. */
export function slicesCovering(messages: readonly { segment: Segment; index: number }[]): Slice[] {
  return [...groupBy(messages, ({ segment }) => segment.id)].map(([segmentId, group]) => {
    const indexes = group.map(({ index }) => index);
    const [from, to] = [Math.min(...indexes), Math.max(...indexes) + 1];
    return { segmentId, from, to, isWhole: to - from === group[0].segment.sizes.length };
  });
}

export interface SliceContents {
  readonly envelopes: readonly StoredEnvelope[];
  covers(index: number): boolean;
  /** Undefined once the message's content has been dropped. */
  contentAt(index: number): Content | undefined;
}

/** Reads many slices in one query, and no more of each document than its slice. */
export async function readContents(
  { segments, sharedContents }: Database,
  slices: readonly Slice[],
  withBodies: boolean,
): Promise<Map<string, SliceContents>> {
  if (slices.length === 0) return new Map();
  const ids = slices.map(({ segmentId }) => segmentId);
  const parts = slices.filter(({ isWhole }) => !isWhole);
  // A segment that is not among the parts has the index -1, which picks the last value.
  const position = { $indexOfArray: [parts.map(({ segmentId }) => segmentId), "$_id"] };
  const from = { $arrayElemAt: [[...parts.map((part) => part.from), 0], position] };
  const count = { $arrayElemAt: [[...parts.map((part) => part.to - part.from), maxSegmentMessages], position] };
  const projection = {
    envelopes: 1,
    copyOf: 1,
    from,
    headers: { $slice: ["$headers", from, count] },
    bodies: withBodies ? { $slice: ["$bodies", from, count] } : { $literal: [] },
  };
  type Found = Pick<SegmentDocument, "_id" | "envelopes" | "copyOf" | "headers" | "bodies"> & { from: number };
  const found = await segments
    .find<Found>(byIds(ids), { projection, hint: "_id_", batchSize: ids.length + 1, ...uncommitted })
    .toArray();
  const sharedIds = [...new Set(found.flatMap(({ copyOf }) => (copyOf?.isShared ? copyOf.publicationId : [])))];
  const shared = new Map(await Promise.all(sharedIds.map(async (id) => [id, await sharedContents.fetch(id)] as const)));
  return new Map(
    found.map(({ _id, envelopes, copyOf, from, headers, bodies }) => {
      const contentAt = (index: number): Content | undefined => {
        const kept = headers[index - from];
        if (!kept) return undefined;
        if (!copyOf?.isShared) return { headers: kept, body: bodies[index - from] ?? null };
        const content = shared.get(copyOf.publicationId);
        return content && { headers: content.headers, body: withBodies ? content.body : null };
      };
      return [_id, { envelopes, covers: (index) => index >= from && index < from + headers.length, contentAt }];
    }),
  );
}
