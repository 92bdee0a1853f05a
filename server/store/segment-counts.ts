import { segmentIdRange } from "../mailbox/ids.ts";
import { openStates } from "../mailbox/run.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { type Database, queryLimit } from "./database.ts";
import { type Counts, noCounts, type StoredOwner } from "./segment-summary.ts";
import { afterOwnerTerms, term } from "./terms.ts";

export interface Backlog extends Counts {
  /** `Infinity` if nothing is ready or leased. */
  readonly oldestAt: number;
}

/** Reads only the segments that still have an open message. */
export async function countBacklog({ segments }: Database, mailbox: Mailbox): Promise<Backlog> {
  const { from, to } = segmentIdRange(mailbox.id);
  const open = { $in: openStates.map(term.state) };
  const sums = Object.fromEntries(openStates.map((state) => [state, { $sum: `$counts.${state}` }]));
  const [backlog] = await segments
    .aggregate<Backlog>(
      [
        { $match: { account: mailbox.account, mailbox: mailbox.id, stateTerms: open, _id: { $gte: from, $lt: to } } },
        { $group: { _id: null, ...sums, oldestAt: { $min: "$oldestAt" } } },
      ],
      { hint: "stateTerms", ...queryLimit },
    )
    .toArray();
  return backlog ?? { ...noCounts(), oldestAt: Infinity };
}

export interface OwnerQuery {
  readonly account: string;
  /** Every owner in these mailboxes. */
  readonly overseenIds: readonly string[];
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
  const visible = [
    { mailbox: { $in: query.overseenIds } },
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
