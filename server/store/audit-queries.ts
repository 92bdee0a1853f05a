import type { AuditDocument } from "./audit-document.ts";
import { type Database, queryLimit } from "./database.ts";

export async function insertAudit({ audit }: Database, record: AuditDocument): Promise<void> {
  await audit.insertOne(record, queryLimit);
}

/** Newest first. */
export function listAudit(
  { audit }: Database,
  { account, site, before, limit }: { account: string; site: string; before: string; limit: number },
): Promise<AuditDocument[]> {
  const filter = { account, ...(site && { site }), ...(before && { _id: { $lt: before } }) };
  return audit.find(filter, { sort: { _id: -1 }, hint: site ? "site" : "account", limit, ...queryLimit }).toArray();
}
