import { groupBy } from "../base/group-by.ts";
import { asError, attempt } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { parseReceipt, type Receipt } from "../mailbox/ids.ts";
import { checkBatchSize } from "../mailbox/limits.ts";
import { ack, type Proof } from "../mailbox/receipt-rules.ts";
import { messageNotFound, type Step, type Stepped } from "../mailbox/segment.ts";
import type { Engine } from "./parts.ts";

/** A receipt and those that follow it, with the position of its result. */
interface Span {
  readonly receipt: Receipt;
  readonly count: number;
  readonly position: number;
}

/**
 * Acks, releases or extends by receipt, with one edit for each lease. With `counts`, each receipt stands
 * for so many consecutive messages. Gives one result per message.
 */
export async function settle(
  { directory, editor, watch }: Engine,
  { identity, account }: Caller,
  receipts: readonly string[],
  stepFor: (proof: Proof, mailbox: AnyMailbox) => Step,
  counts: readonly number[] = receipts.map(() => 1),
): Promise<(Stepped | Error)[]> {
  const total = counts.reduce((sum, count) => sum + count, 0);
  checkBatchSize("receipts", total);
  const results: (Stepped | Error)[] = new Array(total);
  const spans: Span[] = [];
  let position = 0;
  counts.forEach((count, at) => {
    const receipt = attempt(() => parseReceipt(receipts[at] ?? ""));
    if (receipt instanceof Error) results.fill(receipt, position, position + count);
    else spans.push({ receipt, count, position });
    position += count;
  });

  const byLease = groupBy(spans, ({ receipt }) => receipt.segmentId + receipt.leaseId);
  await Promise.all(
    [...byLease.values()].map(async (group) => {
      const { mailboxId, segmentId, leaseId } = group[0].receipt;
      const proof = { leaseId, endpointId: identity._id };
      const [indexes, positions]: [number[], number[]] = [[], []];
      for (const { receipt, count, position } of group) {
        for (let offset = 0; offset < count; offset++) {
          indexes.push(receipt.index + offset);
          positions.push(position + offset);
        }
      }
      if (stepFor === ack) watch.acking(segmentId, proof, indexes);
      const outcomes = await findMailbox(directory, account.id, mailboxId)
        .then((mailbox) => (mailbox ? editor.step(mailbox, segmentId, indexes, stepFor(proof, mailbox)) : []))
        .catch((error: unknown) => indexes.map(() => asError(error)));
      positions.forEach((position, offset) => {
        results[position] = outcomes[offset] ?? messageNotFound();
      });
    }),
  );
  return results;
}
