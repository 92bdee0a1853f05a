import { byPlace, readyRuns } from "../mailbox/lease-rules.ts";
import type { Run } from "../mailbox/run.ts";
import type { Segment } from "../mailbox/segment.ts";

export const maxListed = 256;

interface Place {
  readonly segment: Segment;
  readonly run: Run;
}

/**
 * The first claimable segments of one mailbox, from this server's last query and its own commits since.
 * It is a guess that saves a query: a wrong one loses the compare-and-set.
 */
export class Shortlist {
  /** Whether the database has none beyond these. */
  isComplete = true;
  readonly #segments = new Map<string, Segment>();
  /** In a list that is not complete, nothing behind this place may be added, or it would jump the queue. */
  #horizon: Place | undefined;

  get segments(): Segment[] {
    return [...this.#segments.values()];
  }

  get isUsedUp(): boolean {
    return this.#segments.size === 0 && !this.isComplete;
  }

  /** Each must have a ready message. */
  reset(segments: readonly Segment[], isComplete: boolean): void {
    this.#segments.clear();
    for (const segment of segments) this.#segments.set(segment.id, segment);
    this.isComplete = isComplete;
    const places = isComplete ? [] : segments.flatMap((segment) => placeOf(segment) ?? []);
    this.#horizon = places.sort(byPlace).at(-1);
  }

  /** Takes a segment as a commit has left it. */
  update(segment: Segment): void {
    this.#segments.delete(segment.id);
    const place = placeOf(segment);
    if (!place || !(this.isComplete || (this.#horizon && byPlace(place, this.#horizon) <= 0))) return;
    if (this.#segments.size < maxListed) this.#segments.set(segment.id, segment);
    else this.reset([], false);
  }

  delete(segmentId: string): void {
    this.#segments.delete(segmentId);
  }
}

function placeOf(segment: Segment): Place | undefined {
  const [run] = readyRuns(segment, 0);
  return run && { segment, run };
}
