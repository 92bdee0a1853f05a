import { second } from "../base/clock.ts";
import { quote, Refusal } from "../base/refusal.ts";
import { addReader } from "../delivery/open-reader.ts";
import type { Engine } from "../delivery/parts.ts";
import type { Reader } from "../delivery/reader.ts";
import { denied } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { type AnyMailbox, toFeed } from "../directory/mailboxes.ts";
import { notFound } from "../directory/records.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import type { Pace } from "./pace.ts";

/** A listener reads as a back-end does, and cannot respond. */
export function checkListenable(mailbox: AnyMailbox): void {
  const name = quote(mailbox.name);
  if (mailbox.kind === "feed") {
    if (mailbox.endpoint.kind !== "backend") throw denied(`${name} is a device, which reads its feed itself`);
  } else if (mailbox.direction === "toDevice" || mailbox.direction === "request") {
    const what = mailbox.direction === "request" ? "requests, which a listener cannot answer" : "devices";
    throw new Refusal("WRONG_DIRECTION", `${name} is a topic for ${what}`);
  } else if (mailbox.settings.readers.length > 0) {
    throw denied(`${name} names its readers, and so refuses a listener`);
  }
}

/** Takes the listener's messages into a reader, which follows changes of the mailbox as any other does. */
export async function openListenerReader(
  engine: Engine,
  listener: ListenerRecord,
  pace: Pace,
  signal: AbortSignal,
): Promise<Reader> {
  const { cache } = engine.directory;
  const { _id, mailboxId, mailboxKind, mailboxName } = listener;
  // With a slash, which no endpoint's name has.
  const name = `listener/${listener.name}`;
  await cache.catchUp();
  const account = await cache.account(listener.account);
  const standIn: IdentityRecord = { _id, account: listener.account, name, site: "", kind: "backend", createdAt: 0 };
  const identity = mailboxKind === "feed" ? await cache.identity(mailboxId) : standIn;
  if (!account || !identity) throw notFound(mailboxKind, mailboxName);
  signal.throwIfAborted();

  function select(caller: Caller): AnyMailbox[] {
    const mailbox =
      mailboxKind === "feed" ? toFeed(caller.account.record, caller.identity) : caller.account.topicById(mailboxId);
    if (!mailbox) throw notFound(mailboxKind, mailboxName);
    checkListenable(mailbox);
    return [mailbox];
  }
  select({ identity, account });
  const options = {
    select,
    hasPatterns: false,
    holder: { endpointId: _id, endpoint: name, reader: "", owner: "" },
    // A batch may wait to fill up, then for another's request, and then for its own.
    leaseMsIn: () => listener.batchWaitMs + 2 * listener.timeoutMs + 5 * second,
    capacity: pace.capacity,
    maxTurn: () => pace.batchSize,
    acksItself: true,
  };
  return addReader(engine, { identity, account }, options, signal);
}
