import { invalid } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import type { Coalesced } from "../mailbox/coalescing-rules.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { type Content, checkContent, checkLabels, type Labels } from "../mailbox/message.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { TraceContext } from "../mailbox/trace-context.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import type { Unreached } from "../store/publication-document.ts";

/** A message as its sender gave it. */
export interface NewMessage extends Labels {
  readonly topic: string;
  readonly to: readonly string[];
  readonly toSites: readonly string[];
  readonly publish: boolean;
  readonly content: Content;
  readonly key: string;
  readonly delayMs: number;
  readonly lifetimeMs: number;
  readonly queuedMs: number;
  readonly trace: TraceContext | null;
  /** `Infinity` unless it is a repeat whose outcome is unknown. */
  readonly firstTryAt: number;
  readonly requireRecipients: boolean;
  readonly owner: string;
  readonly ownerEndpoint: string;
  readonly isRequest: boolean;
}

export interface Posted {
  readonly id: string;
  /** What `id` names, if that is one message. */
  readonly at?: { readonly segmentId: string; readonly index: number };
  readonly duplicate: boolean;
  readonly coalesced?: Coalesced;
  /** For a message to feeds. */
  readonly recipients?: number;
  readonly unreached?: readonly Unreached[];
}

export function toDraft({ identity }: Caller, message: NewMessage): Draft {
  const { content, type, tags, ref, group, record, queuedMs, trace, delayMs, lifetimeMs, isRequest } = message;
  checkLabel("key", message.key);
  if (message.ownerEndpoint && !message.owner) throw invalid("owner_endpoint needs an owner");
  if (message.owner && delayMs > 0) throw invalid("a message cannot have both an owner and a delay");
  const contentBytes = checkContent(content);
  const labelBytes = checkLabels(message);
  const { _id: senderId, name: sender, site } = identity;
  const recordScope = record && recordScopeOf(identity);
  const envelope = { senderId, sender, site, type, tags, ref, group, record, recordScope, queuedMs, trace };
  const size = contentBytes + labelBytes;
  return { envelope, content, size, labelBytes, delayMs, lifetimeMs, isRequest, assignment: null };
}

/** A device's records are its own. Back-ends that cover the same sites share theirs. */
function recordScopeOf({ kind, _id, site }: IdentityRecord): string {
  return kind === "device" ? _id : `/${site}`;
}
