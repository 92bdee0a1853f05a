import { quote, Refusal } from "../base/refusal.ts";
import type { Account } from "../directory/account.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";

/** An unknown name gets the same answer as one without a route, so that names cannot be probed. */
export function noRoute(sender: string, receiver: string, type: string): Refusal {
  const what = type ? `a message of type ${quote(type)}` : "a message without a type";
  return new Refusal(
    "NO_ROUTE",
    `there is no endpoint ${quote(receiver)}, or no route lets ${quote(sender)} send it ${what}`,
  );
}

export function reachesNobody(type: string): Refusal {
  return new Refusal("NO_ROUTE", `no endpoint that the sender may reach is addressed, or subscribes to ${quote(type)}`);
}

/** Why the mailbox does not take this message, however much room it has. */
export function refusalBy({ id, name, settings }: Mailbox, account: Account, { content }: Draft): Refusal | undefined {
  if (account.listenerOf(id)?.capturing === false) {
    return new Refusal("NOT_CAPTURED", `the listener of ${quote(name)} has capturing switched off`);
  }
  const header = settings.requiredHeaders.find((required) => !content.headers.some(([given]) => given === required));
  return header ? new Refusal("MISSING_HEADER", `${quote(name)} requires the header ${quote(header)}`) : undefined;
}

/** For a repeat whose key is not found. A key is kept for at least the history after its post. */
export function outcomeUnknown(firstTryAt: number, historyMs: number, now: number): Refusal | undefined {
  if (now < firstTryAt + historyMs) return undefined;
  return new Refusal("OUTCOME_UNKNOWN", "the first try is older than the mailbox's history, and may have been stored");
}

export function mailboxFull({ name, settings }: Mailbox): Refusal {
  return new Refusal("MAILBOX_FULL", `${quote(name)} is at its limit of ${settings.maxDepth} messages (maxDepth)`);
}
