import { Batcher, type BatcherOptions } from "../../sdk/batcher.ts";
import { Refusal } from "./refusal.ts";

export type { Batcher };

/** The SDK's group commit, with the server's answer to a full queue. */
export function batch<Item, Result>(options: Omit<BatcherOptions<Item, Result>, "overflow">): Batcher<Item, Result> {
  const overflow = () => new Refusal("OVERLOADED", "too much work is queued; try again shortly");
  return new Batcher({ ...options, overflow });
}

/** Lets concurrent callers share runs of `work`. Each waits for a run that began after it asked. */
export function shareRuns(work: () => Promise<void>): () => Promise<void> {
  const runs = batch<void, void>({ maxItems: Infinity, run: () => work().then(() => []) });
  return () => runs.add();
}
