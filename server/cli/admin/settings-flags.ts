import type { MailboxSettings } from "../../../sdk/node.ts";
import type { FieldFlags } from "../fields/field-flags.ts";

const help: Record<Exclude<keyof MailboxSettings, `$${string}`>, FieldFlags[string]> = {
  lifetime: "how long a message may wait",
  history: "how long a message's key and fate are kept after it ends",
  keepExpiredBodies: "keep expired messages through the history, for redrive",
  keepAckedBodies: "likewise for acked messages",
  ackMode: "when a message is acked",
  lease: "how long a reader holds a message",
  maxFailures: "the failure that makes a message dead",
  minBackoff: "the wait after the first failure",
  maxBackoff: "the longest wait after a failure",
  maxDeliveries: "the delivery after which a message is dead",
  paused: "accept posts, and hand nothing out",
  requiredHeaders: "a header that every message must have",
  readers: { help: "an endpoint that may read it, while others may not", value: "endpoint" },
  maxDepth: "how many messages it may hold",
  warnAtPercent: "the part of the lifetime after which an unread message raises a notice",
  ordering: "what is handed out strictly in order",
  coalescing: "which waiting message of a record is kept",
  skipDead: "let a group go on past a dead message",
};

/** A flag for each mailbox setting, in the field at `path`. A feed has no readers to name. */
export function settingsFlags(path: string): FieldFlags {
  const settings = Object.entries(help).filter(([name]) => name !== "readers" || !path.endsWith("feedSettings"));
  return Object.fromEntries(settings.map(([name, flag]) => [`${path}.${name}`, flag]));
}
