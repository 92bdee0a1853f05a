import { findRows } from "../store/directory-queries.ts";
import { countListenersDown } from "../store/listener-queries.ts";
import { type Backlog, countAll, sumOf } from "../store/segment-counts.ts";
import type { Basics } from "./basics.ts";

export interface ServiceTotals extends Backlog {
  readonly listenersDown: number;
}

/** Over all accounts, without their notices, which would otherwise always be the oldest messages. */
export async function serviceTotals({ database }: Basics): Promise<ServiceTotals> {
  const backlogs: Backlog[] = [];
  for (const { _id: account } of await findRows(database.accounts, {})) {
    const leftOut = [account, ...(await findRows(database.sites, { account })).map(({ _id }) => _id)];
    backlogs.push(await countAll(database, { account, site: "", leftOut }));
  }
  return { ...sumOf(backlogs), listenersDown: await countListenersDown(database) };
}
