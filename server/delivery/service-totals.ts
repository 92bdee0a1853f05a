import { openStates } from "../mailbox/run.ts";
import { findRows } from "../store/directory-queries.ts";
import { countListenersDown } from "../store/listener-queries.ts";
import { type Backlog, countAll, noBacklog } from "../store/segment-counts.ts";
import type { Basics } from "./basics.ts";

export interface ServiceTotals extends Backlog {
  readonly listenersDown: number;
}

/** Over all accounts, without their notices, which would otherwise always be the oldest messages. */
export async function serviceTotals({ database }: Basics): Promise<ServiceTotals> {
  const totals = { ...noBacklog, listenersDown: await countListenersDown(database) };
  for (const { _id: account } of await findRows(database.accounts, {})) {
    const leftOut = [account, ...(await findRows(database.sites, { account })).map(({ _id }) => _id)];
    const backlog = await countAll(database, { account, site: "", leftOut });
    for (const count of [...openStates, "heldGroups"] as const) totals[count] += backlog[count];
    totals.oldestAt = Math.min(totals.oldestAt, backlog.oldestAt);
  }
  return totals;
}
