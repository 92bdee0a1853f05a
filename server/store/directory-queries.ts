import type { Collection, Document, Filter, OptionalUnlessRequiredId } from "mongodb";
import { asError } from "../base/refusal.ts";
import { limits } from "../mailbox/limits.ts";
import { type Database, queryLimit } from "./database.ts";
import { isDuplicate } from "./database-errors.ts";
import type { IdentityRecord, NamedRecord, TopicRecord } from "./directory-records.ts";
import { insertUnlessKnown } from "./insert-unless-known.ts";

type Keyed = { _id: string };

/** New values by path, such as `settings.leaseMs`. Undefined removes the field. */
export type Patch = Readonly<Record<string, unknown>>;

/** Returns false if the name is taken. */
export async function insertNamed<Row extends Keyed>(
  collection: Collection<Row>,
  row: OptionalUnlessRequiredId<Row>,
): Promise<boolean> {
  try {
    await collection.insertOne(row, queryLimit);
    return true;
  } catch (error) {
    if (isDuplicate(error, "name")) return false;
    throw error;
  }
}

/** As `insertNamed` for each, in one commit. */
export async function insertEachNamed<Row extends Keyed>(
  collection: Collection<Row>,
  rows: readonly OptionalUnlessRequiredId<Row>[],
): Promise<(boolean | Error)[]> {
  const refused = await insertUnlessKnown(collection, rows, { ordered: false });
  // Only the error of a lone insert names the index that refused it.
  return Promise.all(
    rows.map((row, position) => !refused.has(position) || insertNamed(collection, row).catch(asError)),
  );
}

export async function insertTopic(
  { topics }: Database,
  topic: Omit<TopicRecord, "slot">,
): Promise<"created" | "nameTaken" | "accountFull"> {
  const { account, name } = topic;
  for (;;) {
    const taken = new Set(await topics.distinct("slot", { account }, queryLimit));
    const free = [...Array(limits.topicsPerAccount).keys()].filter((slot) => !taken.has(slot));
    // At random, so that concurrent creators rarely choose the same one.
    const slot = free[Math.floor(Math.random() * free.length)];
    if (slot === undefined) return (await topics.findOne({ account, name }, queryLimit)) ? "nameTaken" : "accountFull";
    try {
      return (await insertNamed(topics, { ...topic, slot })) ? "created" : "nameTaken";
    } catch (error) {
      if (!isDuplicate(error, "slot")) throw error;
    }
  }
}

/** Chooses the rows whose fields each have the given value, or one of the given values. */
type Fields<Row> = { [Field in keyof Row]?: Row[Field] | readonly Row[Field][] };

function toFilter<Row>(fields: Fields<Row>): Filter<Row> {
  return Object.fromEntries(
    Object.entries(fields).map(([field, value]) => [field, { $in: [value].flat() }]),
  ) as Filter<Row>;
}

export function findRows<Row extends Keyed>(collection: Collection<Row>, fields: Fields<Row>): Promise<Row[]> {
  return collection.find<Row>(toFilter(fields), { batchSize: 10_000, ...queryLimit }).toArray();
}

export async function deleteRows<Row extends Keyed>(collection: Collection<Row>, fields: Fields<Row>): Promise<void> {
  await collection.deleteMany(toFilter(fields), queryLimit);
}

export interface NamedPage {
  readonly account: string;
  /** Empty for all sites. */
  readonly site: string;
  readonly kinds?: readonly IdentityRecord["kind"][];
  readonly prefix?: string;
  readonly after: string;
  readonly limit: number;
}

export function listNamed<Row extends NamedRecord>(collection: Collection<Row>, page: NamedPage): Promise<Row[]> {
  const { account, site, kinds, prefix, after, limit } = page;
  const name = { $gt: after, ...(prefix && { $gte: prefix, $lt: `${prefix}\u{10FFFF}` }) };
  const filter = { account, name, ...(site && { site }), ...(kinds && { kind: { $in: kinds } }) };
  return collection.find<Row>(filter as Filter<Row>, { sort: { name: 1 }, limit, ...queryLimit }).toArray();
}

export function toUpdate(patch: Patch): Document {
  const entries = Object.entries(patch);
  return {
    $set: Object.fromEntries(entries.filter(([, value]) => value !== undefined)),
    $unset: Object.fromEntries(entries.filter(([, value]) => value === undefined).map(([path]) => [path, true])),
  };
}

/** Returns the row as it is afterwards, or null if it is gone or no longer has the `expected` values. */
export async function patchRow<Row extends Keyed>(
  collection: Collection<Row>,
  id: string,
  patch: Patch,
  expected: Partial<Row> = {},
): Promise<Row | null> {
  const filter = { _id: id, ...expected } as Filter<Row>;
  return (await collection.findOneAndUpdate(filter, toUpdate(patch), {
    returnDocument: "after",
    ...queryLimit,
  })) as Row | null;
}

export async function deleteRow<Row extends Keyed>(collection: Collection<Row>, id: string): Promise<void> {
  await collection.deleteOne({ _id: id } as Filter<Row>, queryLimit);
}
