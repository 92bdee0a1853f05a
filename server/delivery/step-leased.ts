import { groupBy } from "../base/group-by.ts";
import type { Refusal } from "../base/refusal.ts";
import type { Proof } from "../mailbox/receipt-rules.ts";
import type { Step, Stepped } from "../mailbox/segment.ts";
import type { Leased } from "./leased.ts";
import type { SegmentEditor } from "./segment-editor.ts";

/** Acts on messages under the leases that this server has just taken, with one edit for each run. */
export async function stepLeased(
  editor: SegmentEditor,
  messages: readonly Leased[],
  stepFor: (proof: Proof) => Step,
): Promise<Map<Leased, Stepped | Refusal | undefined>> {
  const outcomes = new Map<Leased, Stepped | Refusal | undefined>();
  await Promise.all(
    [...groupBy(messages, ({ run }) => run).values()].map(async (inRun) => {
      const [{ mailbox, segment, run }] = inRun;
      const step = stepFor({ leaseId: run.lease?.id ?? "", endpointId: run.lease?.endpointId ?? "" });
      const indexes = inRun.map(({ index }) => index);
      const stepped = await editor.step(mailbox, segment.id, indexes, step);
      for (const [position, message] of inRun.entries()) outcomes.set(message, stepped[position]);
    }),
  );
  return outcomes;
}
