import type { Collection } from "mongodb";
import type { Subject } from "./change-documents.ts";
import type { Database } from "./database.ts";
import { findRows } from "./directory-queries.ts";
import type { AccountRecord, RouteRecord, SiteRecord, TopicRecord } from "./directory-records.ts";
import type { ListenerRecord } from "./listener-record.ts";

/** What a server keeps in memory of each account that it serves. */
export interface AccountRows {
  readonly account: AccountRecord;
  readonly sites: readonly SiteRecord[];
  readonly topics: readonly TopicRecord[];
  readonly routes: readonly RouteRecord[];
  readonly listeners: readonly ListenerRecord[];
}

export async function readAccount(database: Database, id: string): Promise<AccountRows | undefined> {
  const [[account], sites, topics, routes, listeners] = await Promise.all([
    findRows(database.accounts, { _id: id }),
    findRows(database.sites, { account: id }),
    findRows(database.topics, { account: id }),
    findRows(database.routes, { account: id }),
    findRows(database.listeners, { account: id }),
  ]);
  return account && { account, sites, topics, routes, listeners };
}

/** The records that these subjects name, by kind and id. One that is missing has been deleted. */
export async function readSubjects(database: Database, subjects: readonly Subject[]) {
  async function read<Row extends { _id: string }>(
    kind: Subject["kind"],
    collection: Collection<Row>,
  ): Promise<Map<string, Row>> {
    const _id = subjects.flatMap((subject) => (subject.kind === kind ? subject.id : []));
    const rows = _id.length > 0 ? await findRows(collection, { _id } as never) : [];
    return new Map(rows.map((row) => [row._id, row]));
  }
  const [account, site, topic, route, listener, identity] = await Promise.all([
    read("account", database.accounts),
    read("site", database.sites),
    read("topic", database.topics),
    read("route", database.routes),
    read("listener", database.listeners),
    read("identity", database.identities),
  ]);
  return { account, site, topic, route, listener, identity };
}
