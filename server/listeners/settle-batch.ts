import { groupBy } from "../base/group-by.ts";
import { type Leased, turnOf } from "../delivery/leased.ts";
import type { SegmentEditor } from "../delivery/segment-editor.ts";
import { stepLeased } from "../delivery/step-leased.ts";
import { messageId } from "../mailbox/ids.ts";
import { ack, giveBack, ignore, type Proof, release } from "../mailbox/receipt-rules.ts";
import type { Step } from "../mailbox/segment.ts";
import type { Refused, Verdict } from "./verdict.ts";

type Settlement = (proof: Proof) => Step;

/** Stores what a verdict means for each message. Only a refusal counts against one. */
export async function settleBatch(editor: SegmentEditor, batch: readonly Leased[], verdict: Verdict): Promise<void> {
  const brokenTurns = new Set<string>();
  function settlementOf(message: Leased): Settlement {
    if (verdict.kind === "unfit" && batch.length === 1) return refuse({ error: verdict.error, retry: false });
    const turn = turnOf(message);
    if (verdict.kind !== "accepted" || brokenTurns.has(turn)) return giveBack;
    const id = messageId(message.segment.id, message.index);
    const refused = verdict.refused.get(id);
    if (!refused) return verdict.irrelevant.has(id) ? ignore : ack;
    if (turn) brokenTurns.add(turn);
    return refuse(refused);
  }
  await Promise.all(
    [...groupBy(batch, settlementOf)].map(([settlement, messages]) => stepLeased(editor, messages, settlement)),
  );
}

function refuse({ error, retry }: Refused): Settlement {
  return (proof) => release(proof, { error, delayMs: undefined, reject: !retry });
}
