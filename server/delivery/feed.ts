import { randomId } from "../base/random-id.ts";
import { invalid, Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { noMailboxes, ownFeed } from "../directory/mailbox-lookup.ts";
import { messageId } from "../mailbox/ids.ts";
import { confirm, fetchById } from "../mailbox/owner-rules.ts";
import { wrongState } from "../mailbox/receipt-rules.ts";
import type { Step, Stepped } from "../mailbox/segment.ts";
import { hiddenOrDenied, stepByIds } from "./act-by-id.ts";
import { type ListOptions, listMessages, type Position } from "./inspect.ts";
import { acksOnRead, type Leased } from "./leased.ts";
import type { Selection } from "./scan.ts";
import type { Writing } from "./segment-editor.ts";

// An endpoint's way to work through its feed by filter and id, with no receipts to keep.

export async function fetchFeed(
  parts: Writing,
  caller: Caller,
  { mailboxes, ids, filter }: Selection,
  page: Omit<ListOptions, "withBodies">,
): Promise<{ leased: Leased[]; next: Position | undefined }> {
  const feed = ownFeed(caller);
  if (mailboxes.topics.length + mailboxes.feeds.length + filter.states.length > 0) {
    throw invalid("Fetch takes what waits in the caller's feed, so its filter names no mailboxes or states");
  }
  const selection = {
    mailboxes: { ...noMailboxes, feed: true },
    ids,
    filter: { ...filter, states: ["ready", "leased"] as const },
  };
  const { messages, next } = await listMessages(parts, caller, selection, { ...page, withBodies: true });
  if (messages.length === 0) return { leased: [], next };

  const holder = { endpointId: feed.id, endpoint: feed.name, reader: "", owner: "" };
  const step = fetchById({ ...holder, id: randomId(), durationMs: feed.settings.leaseMs });
  // At most once, so only what this very call takes.
  const takeAndAck: Step = (run, moment) => {
    const taken = run.state === "ready" ? step(run, moment) : wrongState(run);
    return taken instanceof Refusal ? taken : confirm(feed.name)(taken, moment);
  };
  const outcomes = await stepByIds(
    parts,
    caller,
    messages.map(({ segment, index }) => messageId(segment.id, index)),
    (message) => (acksOnRead(message) ? takeAndAck : step),
  );
  const leased = messages.flatMap(({ content, ...message }, position) => {
    const outcome = outcomes[position];
    // A refusal means that the message has moved on. Any other error must not pass for an empty feed.
    if (outcome instanceof Error && !isAboutMessage(outcome)) throw outcome;
    return content && outcome && !(outcome instanceof Error) ? { ...message, content, run: outcome.run } : [];
  });
  return { leased, next };
}

export function confirmMessages(parts: Writing, caller: Caller, ids: readonly string[]): Promise<(Stepped | Error)[]> {
  const feed = ownFeed(caller);
  const step = confirm(feed.name);
  return stepByIds(parts, caller, ids, (message) => {
    if (message.mailbox.id !== feed.id) throw hiddenOrDenied(caller, message);
    return step;
  });
}

function isAboutMessage(error: Error): boolean {
  return error instanceof Refusal && error.reason !== "OVERLOADED" && error.reason !== "UNAVAILABLE";
}
