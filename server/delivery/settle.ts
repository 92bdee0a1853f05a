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

interface SettleOptions {
  /** Each receipt stands for so many consecutive messages. Default: one. */
  readonly counts?: readonly number[];
  /** Told of each lease's messages before anything is stored. */
  onArrival?(segmentId: string, proof: Proof, indexes: readonly number[]): void;
}

/** A stream's room is free as soon as the ack arrives, so that the next claim shares its write. */
export function ackReceipts(
  engine: Engine,
  caller: Caller,
  receipts: readonly string[],
  counts: readonly number[] | undefined,
): Promise<(Stepped | Error)[]> {
  return settle(engine, caller, receipts, ack, { counts, onArrival: (...acked) => engine.watch.acking(...acked) });
}

/** Acks, releases or extends by receipt, with one edit for each lease. Gives one result per message. */
export async function settle(
  { directory, editor }: Engine,
  { identity, account }: Caller,
  receipts: readonly string[],
  stepFor: (proof: Proof, mailbox: AnyMailbox) => Step,
  { counts = receipts.map(() => 1), onArrival }: SettleOptions = {},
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
      onArrival?.(segmentId, proof, indexes);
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
