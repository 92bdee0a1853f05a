import { mailboxIdOf } from "../mailbox/ids.ts";
import type { Envelope } from "../mailbox/message.ts";
import { hasEnded, liveLease, type State } from "../mailbox/run.ts";
import type { Segment } from "../mailbox/segment.ts";

// Two multikey indexes serve every search: one over what is fixed when a message is posted, and one
// over its state. They are apart so that a state change never recomputes the first one's keys.

export const term = {
  sender: (name: string): string => `sender:${name}`,
  type: (type: string): string => `type:${type}`,
  ref: (ref: string): string => `ref:${ref}`,
  state: (state: State): string => `state:${state}`,
  /** Has a message that has not ended. */
  open: (mailboxId: string): string => `open:${mailboxId}`,
  /** Is a copy that still has its content. */
  copy: (publicationId: string): string => `copy:${publicationId}`,
  holder: (endpointId: string): string => `holder:${endpointId}`,
  reader: (endpointId: string, reader: string): string => `reader:${endpointId}:${reader}`,
  owner: (owner: string): string => `owner:${owner}`,
} as const;

/** Each sorts after every term of its kind. */
export const afterOpenTerms = "open;";
export const afterOwnerTerms = "owner;";

export function postTermsOf(envelopes: readonly Envelope[]): string[] {
  const terms = new Set<string>();
  for (const { sender, type, ref } of envelopes) {
    terms.add(term.sender(sender));
    if (type) terms.add(term.type(type));
    if (ref) terms.add(term.ref(ref));
  }
  return [...terms];
}

export function isOpenTerm(text: string | undefined): boolean {
  return text?.startsWith(term.open("")) === true;
}

/** The open term comes first. */
export function stateTermsOf({ id, runs, copyOf }: Segment): string[] {
  const terms = new Set<string>();
  if (!runs.every(hasEnded)) terms.add(term.open(mailboxIdOf(id)));
  for (const run of runs) {
    terms.add(term.state(run.state));
    if (copyOf && run.hasContent) terms.add(term.copy(copyOf.publicationId));
    const held = liveLease(run);
    if (!held) continue;
    terms.add(term.holder(held.endpointId));
    if (held.reader) terms.add(term.reader(held.endpointId, held.reader));
    if (held.owner) terms.add(term.owner(held.owner));
  }
  return [...terms];
}
