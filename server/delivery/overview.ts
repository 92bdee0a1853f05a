import { managedSite, oversees, reaches } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { chooseMailboxes, findMailbox, type MailboxNames, namesNothing } from "../directory/mailbox-lookup.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Traffic } from "../mailbox/traffic.ts";
import { findIdsInSite } from "../store/endpoint-queries.ts";
import { findOwners, type OwnerQuery } from "../store/owner-queries.ts";
import { type Backlog, countAll, countBacklogs, sumOf } from "../store/segment-counts.ts";
import { type Period, type RecentTraffic, readSeries, readTraffic, totalId } from "../store/traffic-buckets.ts";
import { backlogsOf } from "./backlogs.ts";
import type { Engine } from "./parts.ts";
import { sweep } from "./sweep.ts";

export interface MailboxStats extends RecentTraffic {
  readonly mailbox: Mailbox;
  readonly backlog: Backlog;
}

export interface Owner {
  readonly owner: string;
  readonly endpoint: string;
  readonly mailboxes: Mailbox[];
}

export async function statsOf(
  engine: Engine,
  { account }: Caller,
  mailboxes: readonly Mailbox[],
): Promise<MailboxStats[]> {
  const ids = mailboxes.map(({ id }) => id);
  const backlogOf = await backlogsOf(engine, account.id, ids);
  await engine.editor.flushed();
  await engine.traffic.saveOf(ids);
  const trafficOf = await readTraffic(engine.database, ids, engine.clock.now());
  return mailboxes.map((mailbox) => ({ mailbox, backlog: backlogOf(mailbox.id), ...trafficOf(mailbox.id) }));
}

export interface Overview {
  readonly backlog: Backlog;
  readonly series: { startAt: number; traffic: Traffic }[];
}

export async function overviewOf(engine: Engine, caller: Caller, typedSite: string, period: Period): Promise<Overview> {
  const { database, clock } = engine;
  const site = managedSite(caller.identity, typedSite);
  const account = caller.account.id;
  await sweep(engine, { account });
  await engine.editor.flushed();
  await engine.traffic.saveOf([totalId(account, site)]);
  const [backlog, series] = await Promise.all([
    backlogIn(engine, caller, site),
    readSeries(database, totalId(account, site), period, clock.now()),
  ]);
  return { backlog, series };
}

/** A larger site's feeds would take about as long to list as the account takes to count. */
const maxListedFeeds = 10_000;

/** An empty site is the whole account. */
async function backlogIn({ database, directory }: Engine, { account }: Caller, site: string): Promise<Backlog> {
  const feedIds = site ? await findIdsInSite(database, account.id, site, maxListedFeeds) : [];
  if (!site || feedIds.length === maxListedFeeds) {
    return countAll(database, { account: account.id, site, leftOut: account.noticeTopics().map(({ id }) => id) });
  }
  await directory.cache.catchUp();
  const ids = [...feedIds, ...account.topics().flatMap((topic) => (topic.site === site ? topic.id : []))];
  return sumOf(ids.map(await countBacklogs(database, account.id, ids)));
}

export async function listOwners(
  engine: Engine,
  caller: Caller,
  names: MailboxNames,
  page: Pick<OwnerQuery, "after" | "limit">,
): Promise<Owner[]> {
  const { identity, account } = caller;
  const chosen = await chooseMailboxes(engine.directory, caller, names, reaches);
  const otherIds = chosen.map(({ id }) => id);
  // An admin's feeds can be too many to list.
  const isSiteWide = identity.kind === "admin" && namesNothing(names);
  const overseen = isSiteWide
    ? { site: identity.site }
    : chosen.filter((mailbox) => oversees(identity, mailbox)).map(({ id }) => id);
  await sweep(engine, { account: account.id, mailboxIds: isSiteWide ? undefined : otherIds });
  const owners = await findOwners(engine.database, {
    ...page,
    account: account.id,
    endpointId: identity._id,
    overseen,
    otherIds,
  });
  return Promise.all(
    owners.map(async ({ owner, endpoint, mailboxIds }) => {
      const mailboxes = await Promise.all(mailboxIds.map((id) => findMailbox(engine.directory, account.id, id)));
      return { owner, endpoint, mailboxes: mailboxes.filter((mailbox) => mailbox !== undefined) };
    }),
  );
}
