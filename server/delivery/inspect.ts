import { oversees, reaches } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { noMailboxes } from "../directory/mailbox-lookup.ts";
import { everyMessage } from "../mailbox/filter.ts";
import { parseMessageId } from "../mailbox/ids.ts";
import { limits } from "../mailbox/limits.ts";
import type { Content } from "../mailbox/message.ts";
import { liveLease } from "../mailbox/run.ts";
import { messageNotFound } from "../mailbox/segment.ts";
import { readContents, slicesCovering } from "../store/segment-contents.ts";
import { type StoredMessage, sizeOf } from "./leased.ts";
import { type FoundMessage, type Selection, scan } from "./scan.ts";
import type { Writing } from "./segment-editor.ts";

export interface Inspected extends FoundMessage {
  /** Undefined once it is no longer kept. */
  readonly content: Content | undefined;
}

/** A place in a list: everything up to and including this index is behind. */
export interface Position {
  readonly segmentId: string;
  readonly index: number;
}

export interface MessagePage {
  readonly messages: Inspected[];
  readonly next: Position | undefined;
}

export interface ListOptions {
  readonly withBodies: boolean;
  readonly pageSize: number;
  readonly after: Position | undefined;
}

/** A filter that matches little answers with a short page after this many queries, rather than late. */
const maxQueriesPerPage = 50;
/** Headers alone can be as large as a message, and their size is known only once they are read. */
const maxBytesReadWithoutBodies = 64 * 1024 * 1024;

export async function getMessage(parts: Writing, caller: Caller, id: string): Promise<Inspected> {
  const selection = { mailboxes: noMailboxes, ids: [parseMessageId(id)], filter: everyMessage };
  const { messages } = await listMessages(parts, caller, selection, {
    withBodies: true,
    pageSize: 1,
    after: undefined,
  });
  if (!messages[0]) throw messageNotFound();
  return messages[0];
}

export async function listMessages(
  parts: Writing,
  caller: Caller,
  selection: Selection,
  options: ListOptions,
): Promise<MessagePage> {
  const { found, next } = await findPage(parts, caller, selection, options);
  const kept = found.filter(({ run }) => run.hasContent);
  const contents = await readContents(parts.database, slicesCovering(kept), options.withBodies);
  const messages: Inspected[] = [];
  let bytes = 0;
  for (const message of found) {
    if (bytes >= limits.replyBytes) return { messages, next: positionOf(messages.at(-1)) };
    const content = message.run.hasContent ? contents.get(message.segment.id)?.contentAt(message.index) : undefined;
    messages.push({ ...message, content });
    const listed = [message.envelope, message.run.timeline, options.withBodies ? null : content?.headers];
    bytes += Buffer.byteLength(JSON.stringify(listed)) + (options.withBodies && content ? sizeOf(message) : 0);
  }
  return { messages, next };
}

/** Overseers see everything; others what they sent or hold. */
export function sees({ identity }: Caller, { mailbox, envelope, run }: FoundMessage): boolean {
  return (
    envelope.senderId === identity._id || liveLease(run)?.endpointId === identity._id || oversees(identity, mailbox)
  );
}

async function findPage(
  parts: Writing,
  caller: Caller,
  selection: Selection,
  { withBodies, pageSize, after }: ListOptions,
): Promise<{ found: FoundMessage[]; next: Position | undefined }> {
  const maxBytes = withBodies ? limits.replyBytes : maxBytesReadWithoutBodies;
  const found: FoundMessage[] = [];
  let bytes = 0;
  let queries = 0;
  for await (const { messages, lastSegmentId } of scan(parts, caller, selection, reaches, after?.segmentId)) {
    const foundBefore = found.length;
    for (const message of messages) {
      if ((message.segment.id === after?.segmentId && message.index <= after.index) || !sees(caller, message)) continue;
      if (found.length === pageSize || bytes >= maxBytes) return { found, next: positionOf(found.at(-1)) };
      found.push(message);
      if (message.run.hasContent) bytes += sizeOf(message);
    }
    if (found.length === foundBefore && ++queries === maxQueriesPerPage) {
      return { found, next: { segmentId: lastSegmentId, index: limits.batchItems } };
    }
  }
  return { found, next: undefined };
}

function positionOf(message: StoredMessage | undefined): Position | undefined {
  return message && { segmentId: message.segment.id, index: message.index };
}
