import { randomBytes } from "node:crypto";
import { day } from "../base/clock.ts";
import { randomId } from "../base/random-id.ts";
import { invalid } from "../base/refusal.ts";
import { deleteRow } from "../store/directory-queries.ts";
import type { CodeRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { getIdentity } from "./identities.ts";
import { checkMayBecome } from "./key-changes.ts";
import { hashKey } from "./keys.ts";
import { checkName } from "./names.ts";
import { createRecord, getManaged, newRecord } from "./records.ts";
import { getSite } from "./sites.ts";

export interface CodeDefinition {
  readonly name: string;
  readonly site: string;
  readonly endpoint: string;
  readonly maxUses: number;
  readonly lifetimeMs: number | undefined;
}

/** Crockford's Base32, which has no letters that look like digits. */
const alphabet = "0123456789ABCDEFGHJKMNPQRSTVWXYZ";

/** 80 bits, in four groups that a person can type. */
function newCode(): string {
  return [...randomBytes(16)]
    .map((byte, index) => (index > 0 && index % 4 === 0 ? "-" : "") + alphabet[byte % 32])
    .join("");
}

/** The same for a code however it was typed. */
export function hashCode(typed: string): string {
  return hashKey(
    typed
      .toUpperCase()
      .replace(/[^A-Z0-9]/g, "")
      .replace(/O/g, "0")
      .replace(/[IL]/g, "1"),
  );
}

export async function createCode(
  directory: Directory,
  caller: Caller,
  definition: CodeDefinition,
): Promise<{ record: CodeRecord; code: string }> {
  const { maxUses, lifetimeMs = 7 * day } = definition;
  if (maxUses < 0) throw invalid("max_uses must not be negative");
  const device = definition.endpoint
    ? await getIdentity(directory, caller, "endpoint", definition.endpoint)
    : undefined;
  const site = definition.site || !device ? checkName("the site's name", definition.site) : device.site;
  checkAdmin(caller.identity, site);
  if (!device) await getSite(directory, caller.account.id, site);
  else if (device.kind !== "device" || device.site !== site)
    throw invalid("endpoint must be a device of the code's site");
  else await checkMayBecome(directory, caller, device);

  const code = newCode();
  const record: CodeRecord = {
    ...newRecord(directory, caller.account.id, site, checkName("the code's name", definition.name || randomId())),
    codeHash: hashCode(code),
    endpoint: device ? { id: device._id, name: device.name } : null,
    maxUses: maxUses || 1,
    uses: 0,
    recent: [],
    removeAt: new Date(directory.clock.now() + lifetimeMs),
  };
  return { record: await createRecord(directory.database.codes, "enrolment code", record), code };
}

export async function deleteCode({ database: { codes } }: Directory, caller: Caller, name: string): Promise<void> {
  await deleteRow(codes, (await getManaged(codes, "enrolment code", caller, name))._id);
}
