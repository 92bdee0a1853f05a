import pMap from "p-map";
import { chunks } from "../base/chunks.ts";
import { openStates } from "../mailbox/run.ts";
import { type Database, queryLimit } from "./database.ts";
import { groupInMemory } from "./grouping.ts";
import { type Counts, noCounts, type StoredOwner } from "./segment-summary.ts";
import { afterOpenTerms, afterOwnerTerms, term } from "./terms.ts";

export interface Backlog extends Counts {
  /** `Infinity` if nothing is ready or leased. */
  readonly oldestAt: number;
  readonly heldGroups: number;
}

const noBacklog: Backlog = { ...noCounts(), oldestAt: Infinity, heldGroups: 0 };

const backlogSums = {
  ...Object.fromEntries(openStates.map((state) => [state, { $sum: `$counts.${state}` }])),
  oldestAt: { $min: "$oldestAt" },
  heldGroups: { $sum: "$heldGroups" },
};

export function depthOf(backlog: Backlog): number {
  return openStates.reduce((sum, state) => sum + backlog[state], 0);
}

export function sumOf(backlogs: readonly Backlog[]): Backlog {
  const sum = { ...noBacklog };
  for (const backlog of backlogs) {
    for (const count of [...openStates, "heldGroups"] as const) sum[count] += backlog[count];
    sum.oldestAt = Math.min(sum.oldestAt, backlog.oldestAt);
  }
  return sum;
}

// A large count is made in parts, each of which has the query limit to itself.
const concurrency = 2;
const mailboxesPerQuery = 250;
const maxSegmentsAtOnce = 20_000;

/** Counts many mailboxes of an account. It reads only the segments that have an open message. */
export async function countBacklogs(
  { segments }: Database,
  account: string,
  mailboxIds: readonly string[],
): Promise<(mailboxId: string) => Backlog> {
  function countSome(ids: string[]): Promise<(Backlog & { _id: string })[]> {
    const $match = { account, stateTerms: { $in: ids.map(term.open) } };
    const options = { hint: "stateTerms", batchSize: ids.length + 1, ...groupInMemory };
    return segments
      .aggregate<Backlog & { _id: string }>([{ $match }, { $group: { _id: "$mailbox", ...backlogSums } }], options)
      .toArray();
  }
  const found = await pMap(chunks(mailboxIds, mailboxesPerQuery), countSome, { concurrency });
  const backlogs = new Map(found.flat().map((backlog) => [backlog._id, backlog]));
  return (mailboxId) => backlogs.get(mailboxId) ?? noBacklog;
}

/** Mailbox ids are random hex digits, so these cut an account into even parts. */
const partStarts = [..."0123456789abcdef"].map(term.open);

/** Counts all mailboxes of an account, or of one site, but those that are left out. */
export async function countAll(
  { segments }: Database,
  { account, site, leftOut }: { account: string; site: string; leftOut: readonly string[] },
): Promise<Backlog> {
  const options = { hint: "stateTerms", ...groupInMemory };
  const openSegments = await segments.countDocuments(
    { account, stateTerms: { $in: openStates.map(term.state) } },
    { limit: maxSegmentsAtOnce, ...options },
  );
  const starts = openSegments < maxSegmentsAtOnce ? [term.open("")] : partStarts;
  function countPart($gte: string, part: number): Promise<Backlog[]> {
    const isOpen = { $elemMatch: { $gte, $lt: starts[part + 1] ?? afterOpenTerms } };
    const $match = { account, stateTerms: isOpen, mailbox: { $nin: leftOut }, ...(site && { site }) };
    return segments.aggregate<Backlog>([{ $match }, { $group: { _id: null, ...backlogSums } }], options).toArray();
  }
  return sumOf((await pMap(starts, countPart, { concurrency })).flat());
}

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
