import pMap from "p-map";
import { oversees, reaches } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { type Backlog, countBacklog, findOwners, type OwnerQuery } from "../store/segment-counts.ts";
import { type RecentTraffic, readTraffic } from "../store/traffic-buckets.ts";
import type { Engine } from "./parts.ts";
import { chooseMailboxes } from "./scan.ts";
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

/** Leaves most of the connection pool to the calls that move messages. */
const parallelCounts = 3;

export async function statsOf(
  engine: Engine,
  { account }: Caller,
  mailboxes: readonly Mailbox[],
): Promise<MailboxStats[]> {
  const { database, clock } = engine;
  await sweep(engine, { account: account.id, mailboxIds: mailboxes.map(({ id }) => id) });
  await engine.traffic.save();
  return pMap(
    mailboxes,
    async (mailbox) => {
      const [backlog, traffic] = await Promise.all([
        countBacklog(database, mailbox),
        readTraffic(database, mailbox.id, clock.now()),
      ]);
      return { mailbox, backlog, ...traffic };
    },
    { concurrency: parallelCounts },
  );
}

export async function listOwners(
  engine: Engine,
  caller: Caller,
  topics: readonly string[],
  page: Pick<OwnerQuery, "after" | "limit">,
): Promise<Owner[]> {
  const { identity, account } = caller;
  const mailboxes = new Map(
    (await chooseMailboxes(engine.directory, caller, topics, reaches)).map((each) => [each.id, each]),
  );
  const otherIds = [...mailboxes.keys()];
  const overseenIds = [...mailboxes.values()].filter((mailbox) => oversees(identity, mailbox)).map(({ id }) => id);
  await sweep(engine, { account: account.id, mailboxIds: otherIds });
  const owners = await findOwners(engine.database, {
    ...page,
    account: account.id,
    endpointId: identity._id,
    overseenIds,
    otherIds,
  });
  return owners.map(({ owner, endpoint, mailboxIds }) => ({
    owner,
    endpoint,
    mailboxes: mailboxIds.flatMap((id) => mailboxes.get(id) ?? []),
  }));
}
