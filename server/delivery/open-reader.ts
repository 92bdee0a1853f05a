import { asError, invalid } from "../base/refusal.ts";
import { checkUse, mayUse } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { ownFeed } from "../directory/mailbox-lookup.ts";
import { everySite } from "../directory/names.ts";
import { confirmed, matchTopics, parseTopicPatterns } from "../directory/topic-lookup.ts";
import type { Amount } from "../mailbox/lease-rules.ts";
import { checkLabel } from "../mailbox/limits.ts";
import type { Mailbox, Settings } from "../mailbox/settings.ts";
import type { Engine } from "./parts.ts";
import { Reader, type ReaderOptions } from "./reader.ts";

/** What Poll and Subscribe have in common. */
export interface ReadOptions {
  readonly topics: readonly string[];
  readonly feed: boolean;
  readonly reader: string;
  readonly owner: string;
  readonly resume: boolean;
  /** `Infinity` to hold until released; undefined for each mailbox's own setting. */
  readonly leaseMs: number | undefined;
  readonly capacity: Amount;
  readonly acksItself: boolean;
}

/** The reader closes when `signal` fires. */
export async function openReader(
  engine: Engine,
  caller: Caller,
  options: ReadOptions & Pick<ReaderOptions, "maxTurn">,
  signal: AbortSignal,
): Promise<Reader> {
  const { topics, reader: readerId, owner, leaseMs, capacity, maxTurn, acksItself } = options;
  if (topics.length === 0 && !options.feed) throw invalid("name at least one topic, or the feed");
  if (options.resume && !readerId && !owner && !options.feed) {
    throw invalid("resume needs a reader, an owner or the feed");
  }
  checkLabel("reader", readerId);
  checkLabel("owner", owner);

  const names = parseTopicPatterns(caller, topics);
  const select = (current: Caller): Mailbox[] => [
    ...matchTopics(current, names, {
      allows: (topic) => mayUse(current.identity, topic, "read"),
      check: (topic) => checkUse(current.identity, topic, "read"),
    }),
    ...(options.feed ? [ownFeed(current)] : []),
  ];
  // From this check on nothing waits, so no change of the key can slip by unnoticed.
  const current = await confirmed(engine.directory, caller, (latest) => select(latest) && latest);
  signal.throwIfAborted();

  const holder = { endpointId: current.identity._id, endpoint: current.identity.name, reader: readerId, owner };
  // A lease that only bridges to an ack on read must be able to lapse.
  const leaseMsIn = (settings: Settings): number => (settings.ackOnRead ? undefined : leaseMs) ?? settings.leaseMs;
  const hasPatterns = names.some(({ site }) => site === everySite);
  return addReader(engine, current, { select, hasPatterns, holder, leaseMsIn, capacity, maxTurn, acksItself }, signal);
}

/** Puts a reader in the lines of its mailboxes, until it closes or `signal` fires. */
export function addReader(engine: Engine, caller: Caller, options: ReaderOptions, signal: AbortSignal): Reader {
  const reader = new Reader(engine, caller, options);
  const close = (): void => reader.close(asError(signal.reason));
  signal.addEventListener("abort", close);
  reader.whenClosed(() => {
    signal.removeEventListener("abort", close);
    engine.dispatcher.remove(reader);
  });
  engine.dispatcher.add(reader);
  return reader;
}
