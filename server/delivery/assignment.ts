import { randomId } from "../base/random-id.ts";
import { quote } from "../base/refusal.ts";
import { denied, mayUse } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { checkName } from "../directory/names.ts";
import { checkLabel } from "../mailbox/limits.ts";
import type { LeaseTerms } from "../mailbox/run.ts";
import { findRows } from "../store/directory-queries.ts";
import type { IdentityRecord } from "../store/directory-records.ts";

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
