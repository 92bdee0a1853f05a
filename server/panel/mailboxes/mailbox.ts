/** A topic by its name, or a feed by its endpoint's. */
export type Mailbox =
  { readonly topic: string; readonly feed?: never } | { readonly feed: string; readonly topic?: never };

export function nameOf({ topic, feed }: Mailbox): string {
  return topic ?? `the feed of ${feed}`;
}

/** As the calls of MailboxService choose mailboxes. */
export function selectionOf({ topic, feed }: { topic?: string; feed?: string }): { topics: string[]; feeds: string[] } {
  return { topics: topic ? [topic] : [], feeds: feed ? [feed] : [] };
}
