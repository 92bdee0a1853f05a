import { groupBy } from "../base/group-by.ts";
import { asError, attempt } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { parseReceipt, type Receipt } from "../mailbox/ids.ts";
import { checkBatch } from "../mailbox/limits.ts";
import type { Proof } from "../mailbox/receipt-rules.ts";
import { messageNotFound, type Step, type Stepped } from "../mailbox/segment.ts";
import type { Writing } from "./segment-editor.ts";

/** Acks, releases or extends by receipt, with one edit for each lease. Gives one result per receipt. */
export async function settle(
  { directory, editor }: Writing,
  { identity, account }: Caller,
  receipts: readonly string[],
  stepFor: (proof: Proof, mailbox: AnyMailbox) => Step,
): Promise<(Stepped | Error)[]> {
  checkBatch("receipts", receipts);
  const results: (Stepped | Error)[] = new Array(receipts.length);
  const parsed: { position: number; receipt: Receipt }[] = [];
  receipts.forEach((text, position) => {
    const receipt = attempt(() => parseReceipt(text));
    if (receipt instanceof Error) results[position] = receipt;
    else parsed.push({ position, receipt });
  });

  const byLease = groupBy(parsed, ({ receipt }) => receipt.segmentId + receipt.leaseId);
  await Promise.all(
    [...byLease.values()].map(async (group) => {
      const { mailboxId, segmentId, leaseId } = group[0].receipt;
      const proof = { leaseId, endpointId: identity._id };
      const indexes = group.map(({ receipt }) => receipt.index);
      const outcomes = await findMailbox(directory, account.id, mailboxId)
        .then((mailbox) => (mailbox ? editor.step(mailbox, segmentId, indexes, stepFor(proof, mailbox)) : []))
        .catch((error: unknown) => indexes.map(() => asError(error)));
      for (const [offset, { position }] of group.entries()) results[position] = outcomes[offset] ?? messageNotFound();
    }),
  );
  return results;
}
