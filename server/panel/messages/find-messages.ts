import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { Message, type Messagebox, type MessageInfo, MessageState } from "@messagebox/sdk";
import type { PageRequest } from "../data/read-all.ts";
import { hasReason } from "../data/reasons.ts";
import { serverNow } from "../data/server-now.ts";
import type { CallOptions } from "../data/use-read.ts";
import { selectionOf } from "../mailboxes/mailbox.ts";

export type Found = Omit<MessageInfo, "message"> & { message: Message };

export const criterionNames = ["q", "topic", "feed", "state", "sender", "type", "owner", "minutes"] as const;
/** As they are in the address. `q` is an id or a ref; empty ones match everything. */
export type Criteria = Record<(typeof criterionNames)[number], string>;

type Listing = Awaited<ReturnType<Messagebox["mailbox"]["listMessages"]>>;

export function toFound({ messages }: Listing): Found[] {
  return messages.flatMap(({ message, ...info }) => (message ? { ...info, message: new Message(message) } : []));
}

export async function findMessages(
  box: Messagebox,
  { q, state, sender, type, owner, minutes, ...mailbox }: Criteria,
  page: PageRequest,
  options: CallOptions,
): Promise<{ found: Found[]; nextPageToken: string }> {
  const filter = {
    ...selectionOf(mailbox),
    ...((await isMessageId(box, q.trim(), options)) ? { ids: [q.trim()] } : { ref: q.trim() }),
    states: state ? [MessageState[state as keyof typeof MessageState]] : [],
    senders: sender ? [sender] : [],
    type,
    owner,
    startTime: minutes ? timestampFromMs((await serverNow(box, options)) - Number(minutes) * 60_000) : undefined,
  };
  // A filter that matches little gives empty pages on the way.
  let listing = await box.mailbox.listMessages({ ...page, filter }, options);
  while (listing.messages.length === 0 && listing.nextPageToken) {
    listing = await box.mailbox.listMessages({ ...page, filter, pageToken: listing.nextPageToken }, options);
  }
  return { found: toFound(listing), nextPageToken: listing.nextPageToken };
}

/** Ids are opaque, so only the server can tell one from a ref. */
async function isMessageId(box: Messagebox, text: string, options: CallOptions): Promise<boolean> {
  if (!text) return false;
  try {
    return (await box.mailbox.listMessages({ filter: { ids: [text] } }, options)).messages.length > 0;
  } catch (error) {
    if (hasReason(error, "INVALID_ARGUMENT", "NOT_FOUND")) return false;
    throw error;
  }
}
