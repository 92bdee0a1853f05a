import type { Collection, OptionalUnlessRequiredId } from "mongodb";
import { randomId } from "../base/random-id.ts";
import { quote, Refusal } from "../base/refusal.ts";
import type { Subject } from "../store/change-documents.ts";
import { findRows, insertNamed, listNamed } from "../store/directory-queries.ts";
import type { NamedRecord } from "../store/directory-records.ts";
import { checkAdmin, covers } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { checkName } from "./names.ts";

export function notFound(what: string, name: string): Refusal {
  return new Refusal("NOT_FOUND", `there is no ${what} ${quote(name)}`);
}

export function alreadyExists(what: string, name: string): Refusal {
  return new Refusal("ALREADY_EXISTS", `the ${what} ${quote(name)} already exists`);
}

/** For creating what may be there already. */
export function ignoreExisting(error: unknown): void {
  if (!(error instanceof Refusal && error.reason === "ALREADY_EXISTS")) throw error;
}

export function newRecord({ clock }: Directory, account: string, site: string, name: string): NamedRecord {
  return { _id: randomId(), account, site, name, createdAt: clock.now() };
}

export function subjectOf(kind: Subject["kind"], { _id, account }: NamedRecord): Subject {
  return { kind, account, id: _id };
}

export async function createRecord<Row extends { _id: string; name: string }>(
  collection: Collection<Row>,
  what: string,
  row: Row,
): Promise<Row> {
  if (!(await insertNamed(collection, row as OptionalUnlessRequiredId<Row>))) throw alreadyExists(what, row.name);
  return row;
}

export async function getRecord<Row extends NamedRecord>(
  collection: Collection<Row>,
  what: string,
  account: string,
  typed: string,
): Promise<Row> {
  const name = checkName(`the ${what}'s name`, typed);
  const [row] = await findRows(collection, { account, name } as Partial<Row>);
  if (!row) throw notFound(what, name);
  return row;
}

/** For an admin. What lies outside a site manager's site does not exist for it. */
export async function getManaged<Row extends NamedRecord>(
  collection: Collection<Row>,
  what: string,
  { identity, account }: Caller,
  name: string,
): Promise<Row> {
  checkAdmin(identity, identity.site);
  const row = await getRecord(collection, what, account.id, name);
  if (!covers(identity, row.site)) throw notFound(what, name);
  return row;
}

export function listManaged<Row extends NamedRecord>(
  collection: Collection<Row>,
  { identity, account }: Caller,
  after: string,
  limit: number,
): Promise<Row[]> {
  checkAdmin(identity, identity.site);
  return listNamed(collection, { account: account.id, site: identity.site, after, limit });
}
