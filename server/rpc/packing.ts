import type * as wire from "../../sdk/gen/messagebox/v1/message_pb.ts";
import type { AckRequest, PostResult } from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import { attempt, invalid } from "../base/refusal.ts";
import type { NewMessage, Posted } from "../delivery/draft.ts";
import type { Leased } from "../delivery/leased.ts";
import { checkBatchSize, checkLimit } from "../mailbox/limits.ts";
import { isSameEnvelope } from "../mailbox/message.ts";
import type { TraceContext } from "../mailbox/trace-context.ts";
import { toContent, toDelivery, toNewMessage, toPostResult, toWireContent } from "./message-conversion.ts";

// The server's side of the `alike` fields. The engine sees single messages only.

/** A message that cannot be converted keeps its position, as an error. */
export function unpackMessages(packed: readonly wire.NewMessage[], trace: TraceContext | null): (NewMessage | Error)[] {
  checkUnpackedSize(packed);
  const messages: (NewMessage | Error)[] = [];
  for (const message of packed) {
    const first = attempt(() => {
      if (message.key && message.alike.length > 0) throw invalid("a message with a key cannot have others alike");
      return toNewMessage(message, trace);
    });
    messages.push(first);
    for (const next of message.alike)
      messages.push(first instanceof Error ? first : { ...first, content: toContent(next) });
  }
  return messages;
}

/** What is shared is checked and stored for each message, so a small call could otherwise cost as much as gigabytes. */
function checkUnpackedSize(packed: readonly wire.NewMessage[]): void {
  let [messages, entries, characters] = [0, 0, 0];
  for (const { alike, to, toSites, tags, topic, type, ref, group, record, owner, ownerEndpoint } of packed) {
    messages += 1 + alike.length;
    if (alike.length === 0) continue;
    const listed = [...to, ...toSites, ...tags];
    entries += listed.length * (1 + alike.length);
    for (const text of [topic, type, ref, group, record, owner, ownerEndpoint, ...listed]) {
      characters += text.length * (1 + alike.length);
    }
  }
  checkBatchSize("messages", messages);
  checkLimit("fields in the unpacked request", entries, "fieldsPerCall");
  checkLimit("bytes in the unpacked request", characters, "callBytes");
}

/** Gives each result to be converted in turn, and returns undefined for one that an earlier one stands for. */
export function resultPacker(): (posted: Posted, position: number) => PostResult | undefined {
  let first: { posted: Posted; position: number; result: PostResult } | undefined;
  return (posted, position) => {
    if (
      first &&
      position === first.position + first.result.alike + 1 &&
      follows(posted, first.posted, position - first.position)
    ) {
      first.result.alike += 1;
      return undefined;
    }
    first = { posted, position, result: toPostResult(posted) };
    return first.result;
  };
}

function follows(next: Posted, first: Posted, steps: number): boolean {
  return (
    next.at !== undefined &&
    next.at.segmentId === first.at?.segmentId &&
    next.at.index === first.at.index + steps &&
    next.duplicate === first.duplicate &&
    next.coalesced === first.coalesced
  );
}

export function packDeliveries(frame: readonly Leased[], now: number): wire.Delivery[] {
  const deliveries: wire.Delivery[] = [];
  frame.forEach((leased, position) => {
    const last = frame[position - 1];
    if (last && isNextAlike(last, leased)) deliveries.at(-1)?.alike.push(toWireContent(leased.content));
    else deliveries.push(toDelivery(leased, now));
  });
  return deliveries;
}

function isNextAlike(last: Leased, next: Leased): boolean {
  return (
    next.run === last.run &&
    next.segment === last.segment &&
    next.index === last.index + 1 &&
    isSameEnvelope(next.envelope, last.envelope)
  );
}

/** How many messages each receipt stands for. */
export function receiptCounts({ receipts, alike }: AckRequest): number[] | undefined {
  if (alike.length === 0) return undefined;
  if (alike.length !== receipts.length || alike.some((count) => count < 0)) {
    throw invalid("alike must be empty, or have a count of 0 or more for each receipt");
  }
  return alike.map((count) => count + 1);
}
