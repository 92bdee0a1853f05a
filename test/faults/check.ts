import { groupBy } from "../../server/base/group-by.ts";

/** Servers read the database's clock over the network, and so differ by a little. */
const clockSlackMs = 250;

const placeOf = ({ mailbox, body }) => `${mailbox}: ${body}`;

/**
 * Finds the broken promises in a history. A body names its post. Times are all from one clock.
 *
 *   posts       { body, mailboxes, group, record, isRequest, outcome, id, startAt, endAt }, in the order of the calls
 *   handlings   { mailbox, body, id, attempt, receipt, isFailure, isAcked, startAt, heldUntil }, in order
 *   requests    { body, outcome, response }
 *   stored      { mailbox, body, id, isOpen, wasReplaced }: what the service lists after the drain
 *
 * Returns the violations by promise.
 */
export function check(history, orderedMailboxes) {
  const { posts, handlings, stored } = history;
  const view = {
    ...history,
    copies: posts.flatMap((post) => post.mailboxes.map((mailbox) => ({ ...post, mailbox }))),
    handlingsOf: groupBy(handlings, placeOf),
    storedOf: groupBy(stored, placeOf),
  };
  return {
    "none lost": lost(view),
    "none invented": invented(view),
    "none stored twice": doubled(view),
    "no overlapping leases": overlapping(view),
    "none delivered after a confirmed ack": afterAck(view),
    "order kept": outOfOrder(view, orderedMailboxes),
    "requests answered truly": untrueOutcomes(view),
    "every backlog drained": stored.filter(({ isOpen }) => isOpen).map(placeOf),
  };
}

const successOf = ({ handlingsOf }, copy) => handlingsOf.get(placeOf(copy))?.find(({ isFailure }) => !isFailure);

/** A replaced save counts as delivered if one that was not confirmed before it began was. */
function lost(view) {
  const lastSaves = new Map();
  for (const copy of view.copies) {
    if (!copy.record || !successOf(view, copy)) continue;
    const endAt = copy.outcome === "confirmed" ? copy.endAt : Infinity;
    lastSaves.set(copy.record, Math.max(lastSaves.get(copy.record) ?? 0, endAt));
  }
  const isDelivered = (copy) => copy.isRequest || successOf(view, copy) || lastSaves.get(copy.record) >= copy.startAt;
  return view.copies
    .filter((copy) => copy.outcome === "confirmed" && !(view.storedOf.has(placeOf(copy)) && isDelivered(copy)))
    .map(placeOf);
}

/** A delivery of what the database does not have was handed out before its commit. */
function invented({ copies, handlings, stored, storedOf }) {
  const posted = new Set(copies.filter(({ outcome }) => outcome !== "refused").map(placeOf));
  const places = new Set([...handlings, ...stored].map(placeOf));
  return [...places].filter((place) => !posted.has(place) || !storedOf.has(place));
}

function doubled({ copies, handlings, stored }) {
  // A publication's id is not that of its copies.
  const confirmed = copies.filter(({ id, mailboxes }) => id && mailboxes.length === 1);
  return [...groupBy([...confirmed, ...handlings, ...stored], placeOf)]
    .filter(([, entries]) => new Set(entries.map(({ id }) => id)).size > 1)
    .map(([place]) => place);
}

function anyPair({ handlingsOf }, isViolation) {
  return [...handlingsOf]
    .filter(([, all]) => all.some((a) => all.some((b) => isViolation(a, b))))
    .map(([place]) => place);
}

/** Two leases under one number, or a later one while an earlier was certainly in force. */
function overlapping(view) {
  return anyPair(view, (a, b) =>
    a.attempt === b.attempt ? a.receipt !== b.receipt : a.attempt < b.attempt && b.startAt < a.heldUntil - clockSlackMs,
  );
}

/** An ack is refused once the message has been taken again, so no later delivery can exist beside a confirmed one. */
function afterAck(view) {
  return anyPair(view, (a, b) => a.isAcked && b.attempt > a.attempt);
}

/**
 * No message is first handed to a handler before the success of one that was confirmed before its post began,
 * or that its own client had posted earlier.
 */
function outOfOrder(view, orderedMailboxes) {
  const isInSequence = (copy) =>
    orderedMailboxes.includes(copy.mailbox) || (copy.record && !view.storedOf.get(placeOf(copy))?.[0].wasReplaced);
  const handled = view.copies.filter((copy) => isInSequence(copy) && view.handlingsOf.has(placeOf(copy)));
  const ranks = new Map(view.handlings.map((handling, rank) => [handling, rank]));
  const doneRank = (copy) => ranks.get(successOf(view, copy)) ?? Infinity;
  // A listener fails a whole request, whose later messages it has then not begun.
  const beginRank = (copy) =>
    ranks.get(view.handlingsOf.get(placeOf(copy)).find(({ isFailure, receipt }) => receipt || !isFailure)) ?? Infinity;

  const violations = [];
  for (const sequence of groupBy(handled, ({ mailbox, group, record }) => `${mailbox} ${group ?? record}`).values()) {
    const confirmed = sequence.filter(({ outcome }) => outcome === "confirmed").sort((a, b) => a.endAt - b.endAt);
    const lastByWriter = new Map();
    let [next, mustFollow] = [0, -1];
    for (const copy of sequence) {
      while (confirmed[next]?.endAt < copy.startAt) mustFollow = Math.max(mustFollow, doneRank(confirmed[next++]));
      const [writer] = copy.body.split(" ");
      if (beginRank(copy) < Math.max(mustFollow, lastByWriter.get(writer) ?? -1)) violations.push(placeOf(copy));
      if (copy.outcome === "confirmed") lastByWriter.set(writer, doneRank(copy));
    }
  }
  return violations;
}

function untrueOutcomes({ requests, handlingsOf }) {
  return requests
    .filter(({ body, outcome, response }) => {
      const wasTaken = handlingsOf.has(placeOf({ mailbox: "asked", body }));
      return outcome === "ANSWERED" ? response !== `re ${body}` || !wasTaken : outcome === "NOT_PICKED_UP" && wasTaken;
    })
    .map(({ body }) => body);
}
