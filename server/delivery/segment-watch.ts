import { type Batcher, batch } from "../base/batch.ts";
import type { Proof } from "../mailbox/receipt-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import { readStates } from "../store/segment-reads.ts";
import type { Basics } from "./basics.ts";

export interface Watcher {
  /** Gets committed states only, and undefined once the segment is gone. */
  changed(segment: Segment | undefined): void;
  /** Whether a missed change would hold something up, and so is worth a rescan. */
  isWaiting(): boolean;
  /** An ack of these messages has arrived here, and is about to be stored. */
  acking?(proof: Proof, indexes: readonly number[]): void;
}

/** Tells streams and requesters when the segments that they care about change. */
export class SegmentWatch {
  readonly #basics: Basics;
  readonly #watchers = new Map<string, Set<Watcher>>();
  readonly #rereads: Batcher<string, void> = batch({ maxItems: 1000, run: (ids) => this.#reread(ids) });

  constructor(basics: Basics) {
    this.#basics = basics;
  }

  get size(): number {
    return this.#watchers.size;
  }

  /** Returns a function that stops watching. */
  watch(segmentId: string, watcher: Watcher): () => void {
    const watchers = (this.#watchers.get(segmentId) ?? new Set()).add(watcher);
    this.#watchers.set(segmentId, watchers);
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#watchers.delete(segmentId);
    };
  }

  changed(segment: Segment): void {
    for (const watcher of this.#watchers.get(segment.id) ?? []) watcher.changed(segment);
  }

  acking(segmentId: string, proof: Proof, indexes: readonly number[]): void {
    for (const watcher of this.#watchers.get(segmentId) ?? []) watcher.acking?.(proof, indexes);
  }

  async reread(segmentId: string): Promise<void> {
    if (this.#watchers.has(segmentId)) await this.#rereads.add(segmentId);
  }

  async rescan(): Promise<void> {
    const waiting = [...this.#watchers].filter(([, watchers]) => [...watchers].some((watcher) => watcher.isWaiting()));
    await Promise.all(waiting.map(([segmentId]) => this.reread(segmentId)));
  }

  async #reread(ids: string[]): Promise<[]> {
    // Taken before the read, so that no watcher is shown a state from before it began to watch.
    const watching = new Map(ids.map((id) => [id, [...(this.#watchers.get(id) ?? [])]]));
    const states = await readStates(this.#basics.database, [...watching.keys()], "committed");
    const segments = new Map(states.map(({ segment }) => [segment.id, segment]));
    for (const [id, watchers] of watching) for (const watcher of watchers) watcher.changed(segments.get(id));
    return [];
  }
}
