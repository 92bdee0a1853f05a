import { asError, invalid } from "../base/refusal.ts";
import { checkUse, mayUse } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { everySite } from "../directory/names.ts";
import { confirmed, matchTopics, parseTopicPatterns } from "../directory/topic-lookup.ts";
import type { Amount } from "../mailbox/lease-rules.ts";
import { checkLabel } from "../mailbox/limits.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Engine } from "./parts.ts";
import { Reader } from "./reader.ts";

/** What Poll and Subscribe have in common. */
export interface ReadOptions {
  readonly topics: readonly string[];
  readonly reader: string;
  readonly owner: string;
  readonly resume: boolean;
  /** `Infinity` to hold until released; undefined for each mailbox's own setting. */
  readonly leaseMs: number | undefined;
  readonly capacity: Amount;
}

/** The reader closes when `signal` fires. `cleanUps` run when it closes, for whatever reason. */
export async function openReader(
  engine: Engine,
  caller: Caller,
  options: ReadOptions,
  signal: AbortSignal,
  cleanUps: (() => void)[] = [],
): Promise<Reader> {
  const { topics, reader: readerId, owner, leaseMs, capacity } = options;
  if (topics.length === 0) throw invalid("name at least one topic");
  if (options.resume && !readerId && !owner) throw invalid("resume needs a reader or an owner");
  checkLabel("reader", readerId);
  checkLabel("owner", owner);

  const names = parseTopicPatterns(caller, topics);
  const select = (current: Caller): Mailbox[] =>
    matchTopics(current, names, {
      allows: (topic) => mayUse(current.identity, topic, "read"),
      check: (topic) => checkUse(current.identity, topic, "read"),
    });
  // From this check on nothing waits, so no change of the key can slip by unnoticed.
  const current = await confirmed(engine.directory, caller, (latest) => select(latest) && latest);
  signal.throwIfAborted();

  const holder = { endpointId: current.identity._id, endpoint: current.identity.name, reader: readerId, owner };
  const hasPatterns = names.some(({ site }) => site === everySite);
  const reader = new Reader(engine, current, { select, hasPatterns, holder, leaseMs, capacity });
  const close = (): void => reader.close(asError(signal.reason));
  signal.addEventListener("abort", close);
  reader.onClose = () => {
    signal.removeEventListener("abort", close);
    engine.dispatcher.remove(reader);
    for (const cleanUp of cleanUps) cleanUp();
  };
  engine.dispatcher.add(reader);
  return reader;
}
