import { openStates } from "../mailbox/run.ts";
import { type Database, queryLimit } from "./database.ts";
import { type Counts, noCounts, type StoredOwner } from "./segment-summary.ts";
import { afterOpenTerms, afterOwnerTerms, term } from "./terms.ts";

export interface Backlog extends Counts {
  /** `Infinity` if nothing is ready or leased. */
  readonly oldestAt: number;
  readonly heldGroups: number;
}

export const noBacklog: Backlog = { ...noCounts(), oldestAt: Infinity, heldGroups: 0 };

const backlogSums = {
  ...Object.fromEntries(openStates.map((state) => [state, { $sum: `$counts.${state}` }])),
  oldestAt: { $min: "$oldestAt" },
  heldGroups: { $sum: "$heldGroups" },
};

export function depthOf(backlog: Backlog): number {
  return openStates.reduce((sum, state) => sum + backlog[state], 0);
}

/** Counts many mailboxes of an account in one query, which reads only the segments that have an open message. */
export async function countBacklogs(
  { segments }: Database,
  account: string,
  mailboxIds: readonly string[],
): Promise<(mailboxId: string) => Backlog> {
  const found = await segments
    .aggregate<Backlog & { _id: string }>(
      [
        { $match: { account, stateTerms: { $in: mailboxIds.map(term.open) } } },
        { $group: { _id: "$mailbox", ...backlogSums } },
      ],
      { hint: "stateTerms", batchSize: mailboxIds.length + 1, ...queryLimit },
    )
    .toArray();
  const backlogs = new Map(found.map((backlog) => [backlog._id, backlog]));
  return (mailboxId) => backlogs.get(mailboxId) ?? noBacklog;
}

/** Counts all mailboxes of an account, or of one site, but those that are left out. */
export async function countAll(
  { segments }: Database,
  { account, site, leftOut }: { account: string; site: string; leftOut: readonly string[] },
): Promise<Backlog> {
  const isOpen = { $elemMatch: { $gte: term.open(""), $lt: afterOpenTerms } };
  const $match = { account, stateTerms: isOpen, mailbox: { $nin: leftOut }, ...(site && { site }) };
  const [backlog] = await segments
    .aggregate<Backlog>([{ $match }, { $group: { _id: null, ...backlogSums } }], { hint: "stateTerms", ...queryLimit })
    .toArray();
  return backlog ?? noBacklog;
}

export interface OwnerQuery {
  readonly account: string;
  /** Every owner in these mailboxes, or in all those of this site, which if empty is the whole account. */
  readonly overseen: readonly string[] | { readonly site: string };
  /** And this endpoint's own labels in those. */
  readonly endpointId: string;
  readonly otherIds: readonly string[];
  readonly after: readonly [owner: string, endpoint: string];
  readonly limit: number;
}

export interface FoundOwner extends Pick<StoredOwner, "owner" | "endpoint"> {
  readonly mailboxIds: string[];
}

export function findOwners({ segments }: Database, query: OwnerQuery): Promise<FoundOwner[]> {
  const [owner, endpoint] = query.after;
  const { overseen } = query;
  const visible = [
    "site" in overseen ? { ...(overseen.site && overseen) } : { mailbox: { $in: overseen } },
    { mailbox: { $in: query.otherIds }, "owners.endpointId": query.endpointId },
  ];
  const later = [{ "owners.owner": { $gt: owner } }, { "owners.owner": owner, "owners.endpoint": { $gt: endpoint } }];
  return segments
    .aggregate<FoundOwner>(
      [
        {
          $match: {
            account: query.account,
            stateTerms: { $elemMatch: { $gte: term.owner(owner), $lt: afterOwnerTerms } },
          },
        },
        { $unwind: "$owners" },
        { $match: { $and: [{ $or: visible }, { $or: later }] } },
        {
          $group: {
            _id: { owner: "$owners.owner", endpoint: "$owners.endpoint" },
            mailboxIds: { $addToSet: "$mailbox" },
          },
        },
        { $sort: { "_id.owner": 1, "_id.endpoint": 1 } },
        { $limit: query.limit },
        { $project: { _id: 0, owner: "$_id.owner", endpoint: "$_id.endpoint", mailboxIds: 1 } },
      ],
      { hint: "stateTerms", ...queryLimit },
    )
    .toArray();
}
