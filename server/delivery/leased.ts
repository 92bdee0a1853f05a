import type { Amount, Taken } from "../mailbox/lease-rules.ts";
import type { Content, Envelope } from "../mailbox/message.ts";
import type { Run } from "../mailbox/run.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";

/** One message, as it stood at some moment. */
export interface StoredMessage {
  readonly mailbox: Mailbox;
  readonly segment: Segment;
  readonly index: number;
  readonly run: Run;
  readonly envelope: Envelope;
}

/** A message whose lease is committed, on its way to the reader. */
export interface Leased extends StoredMessage {
  readonly content: Content;
}

export function sizeOf({ segment, index }: StoredMessage): number {
  return segment.sizes[index] ?? 0;
}

export function amountOf(messages: readonly Leased[]): Amount {
  return { messages: messages.length, bytes: messages.reduce((sum, message) => sum + sizeOf(message), 0) };
}

/** A message without content was deleted as soon as it was leased, and is left out. */
export function toLeased(
  mailbox: Mailbox,
  segment: Segment,
  taken: readonly Taken[],
  messageAt: (index: number) => { envelope: Envelope; content: Content | undefined } | undefined,
): Leased[] {
  const leased: Leased[] = [];
  for (const { index, run } of taken) {
    const message = messageAt(index);
    if (message?.content) {
      leased.push({ mailbox, segment, index, run, envelope: message.envelope, content: message.content });
    }
  }
  return leased;
}

/** A request waits for its response, whatever the mailbox's ack mode. */
export function acksOnRead({ mailbox, segment }: StoredMessage): boolean {
  return mailbox.settings.ackOnRead && !segment.request;
}

/** Empty where order does not matter. A turn is the messages of one segment that were leased together. */
export function turnOf({ segment, run }: StoredMessage): string {
  return segment.group && run.lease ? `${segment.id}.${run.lease.id}` : "";
}
