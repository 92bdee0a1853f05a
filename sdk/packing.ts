import type { Content, Delivery, Message, NewMessage } from "./gen/messagebox/v1/message_pb.ts";
import type { AckRequest, PostResult } from "./gen/messagebox/v1/message_service_pb.ts";

// Encoding a message's twenty fields costs more than storing it, so neighbours that are alike share them.

/** For an id or a receipt, gives the one that follows it by so many steps. */
function following(first: string): (steps: number) => string {
  const [, start, index, end = ""] = /^(\w+\.\w+\.)(0|[1-9]\d*)(\.\w+)?$/.exec(first) ?? [];
  const number = Number(index);
  // An empty receipt, as where a mailbox acks on read, is followed by empty ones.
  return start ? (steps) => start + (number + steps) + end : () => first;
}

export function packMessages(messages: readonly NewMessage[]): NewMessage[] {
  const packed: NewMessage[] = [];
  let first: NewMessage | undefined;
  for (const message of messages) {
    if (first && areAlike(first, message)) {
      first.alike.push({ $typeName: "messagebox.v1.Content", headers: message.headers, body: message.body });
    } else {
      first = { ...message, alike: [] };
      packed.push(first);
    }
  }
  return packed;
}

function areAlike(a: NewMessage, b: NewMessage): boolean {
  return (
    !(a.key || b.key) &&
    a.topic === b.topic &&
    a.group === b.group &&
    a.record === b.record &&
    a.ref === b.ref &&
    a.type === b.type &&
    a.publish === b.publish &&
    a.owner === b.owner &&
    a.ownerEndpoint === b.ownerEndpoint &&
    a.requireRecipients === b.requireRecipients &&
    a.traceparent === b.traceparent &&
    a.tracestate === b.tracestate &&
    isSameList(a.to, b.to) &&
    isSameList(a.toSites, b.toSites) &&
    isSameList(a.tags, b.tags) &&
    isSameTime(a.delay, b.delay) &&
    isSameTime(a.lifetime, b.lifetime) &&
    isSameTime(a.queuedFor, b.queuedFor) &&
    isSameTime(a.firstTryTime, b.firstTryTime)
  );
}

function isSameList(a: readonly string[], b: readonly string[]): boolean {
  return a === b || (a.length === b.length && a.every((entry, position) => entry === b[position]));
}

function isSameTime<Time extends { seconds: bigint; nanos: number } | undefined>(a: Time, b: Time): boolean {
  return a?.seconds === b?.seconds && a?.nanos === b?.nanos;
}

export function unpackResults(packed: readonly PostResult[]): PostResult[] {
  const results: PostResult[] = [];
  for (const first of packed) {
    results.push(first);
    if (first.alike === 0) continue;
    const idAt = following(first.id);
    for (let step = 1; step <= first.alike; step++) results.push({ ...first, id: idAt(step) });
  }
  return results;
}

export function unpackDeliveries(packed: readonly Delivery[]): Delivery[] {
  const deliveries: Delivery[] = [];
  for (const first of packed) {
    deliveries.push(first);
    const { alike } = first;
    if (!first.message || alike.length === 0) continue;
    // A decoded message is a dictionary to V8, and a copy of it is many times quicker to copy again.
    const message = { ...first.message };
    const [idAt, receiptAt] = [following(message.id), following(first.receipt)];
    alike.forEach((content, position) => {
      const next = withContent(message, idAt(position + 1), content);
      deliveries.push({ ...first, message: next, receipt: receiptAt(position + 1) });
    });
  }
  return deliveries;
}

function withContent(message: Message, id: string, { headers, body }: Content): Message {
  // Each gets tags of its own, since a handler may change them.
  return { ...message, id, headers, body, tags: message.tags.slice() };
}

export function packReceipts(all: readonly string[]): Pick<AckRequest, "receipts" | "alike"> {
  const [receipts, alike]: [string[], number[]] = [[], []];
  for (let from = 0; from < all.length; ) {
    const first = all[from] as string;
    const receiptAt = following(first);
    let count = 1;
    while (all[from + count] === receiptAt(count)) count += 1;
    receipts.push(first);
    alike.push(count - 1);
    from += count;
  }
  return { receipts, alike };
}
