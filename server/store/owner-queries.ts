import { type Database, queryLimit } from "./database.ts";
import type { StoredOwner } from "./segment-summary.ts";
import { afterOwnerTerms, term } from "./terms.ts";

export interface OwnerQuery {
  readonly account: string;
  /** Every owner in these mailboxes, or in all those of this site, which if empty is the whole account. */
  readonly overseen: readonly string[] | { readonly site: string };
  /** And this endpoint's own labels in those, which include any that `overseen` lists. */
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
  // A segment's id starts with its mailbox's, so the index passes over the other mailboxes.
  const within = "site" in overseen ? undefined : query.otherIds.map((id) => new RegExp(`^${id}`));
  const later = [{ "owners.owner": { $gt: owner } }, { "owners.owner": owner, "owners.endpoint": { $gt: endpoint } }];
  return segments
    .aggregate<FoundOwner>(
      [
        {
          $match: {
            account: query.account,
            stateTerms: { $elemMatch: { $gte: term.owner(owner), $lt: afterOwnerTerms } },
            ...(within && { _id: { $in: within } }),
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
