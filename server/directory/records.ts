import type { Collection, OptionalUnlessRequiredId } from "mongodb";
import { randomId } from "../base/random-id.ts";
import { quote, Refusal } from "../base/refusal.ts";
import { findRows, insertNamed } from "../store/directory-queries.ts";
import type { NamedRecord } from "../store/directory-records.ts";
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
