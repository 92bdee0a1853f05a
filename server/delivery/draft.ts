import { randomId } from "../base/random-id.ts";
import { invalid, quote } from "../base/refusal.ts";
import { denied, mayUse } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { checkName } from "../directory/names.ts";
import type { Coalesced } from "../mailbox/coalescing-rules.ts";
import { checkLabel } from "../mailbox/limits.ts";
import { type Content, checkContent, checkLabels, type Labels } from "../mailbox/message.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { LeaseTerms } from "../mailbox/run.ts";
import type { TraceContext } from "../mailbox/trace-context.ts";
import { findRows } from "../store/directory-queries.ts";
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

/** The endpoint that is to hold a message: the caller, unless it names another. */
export async function findHolder(
  { database }: Directory,
  { identity, account }: Caller,
  typed: string,
): Promise<IdentityRecord | string> {
  if (!typed) return identity;
  const name = checkName("owner_endpoint", typed);
  if (identity.kind === "device" && name !== identity.name) throw denied("a device may assign messages only to itself");
  return (await findRows(database.identities, { account: account.id, name }))[0] ?? name;
}

/** An unknown name gets the same answer as one without access, so that names cannot be probed. */
export function assignmentTerms(
  holder: IdentityRecord | string,
  mailbox: AnyMailbox,
  owner: string,
  durationMs: number,
): LeaseTerms {
  checkLabel("owner", owner);
  if (typeof holder === "string" || !mayUse(holder, mailbox, "read")) {
    const name = typeof holder === "string" ? holder : holder.name;
    throw denied(`${quote(name)} is not an endpoint that may read ${quote(mailbox.name)}`);
  }
  return { id: randomId(), endpointId: holder._id, endpoint: holder.name, reader: "", owner, durationMs };
}
