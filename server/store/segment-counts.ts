import pMap from "p-map";
import { chunks } from "../base/chunks.ts";
import { minute, second } from "../base/clock.ts";
import { openStates } from "../mailbox/run.ts";
import type { Database } from "./database.ts";
import { groupInMemory } from "./group-in-memory.ts";
import { type Counts, noCounts } from "./segment-summary.ts";
import { afterOpenTerms, term } from "./terms.ts";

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

/** One mailbox is counted in one query, and may have millions of segments. The SDK waits a minute for a call. */
const countOptions = { ...groupInMemory, hint: "stateTerms", maxTimeMS: 50 * second, socketTimeoutMS: minute };

// A large count is made in parts, each of which has that limit to itself.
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
    const options = { batchSize: ids.length + 1, ...countOptions };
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
  const openSegments = await segments.countDocuments(
    { account, stateTerms: { $in: openStates.map(term.state) } },
    { limit: maxSegmentsAtOnce, ...countOptions },
  );
  const starts = openSegments < maxSegmentsAtOnce ? [term.open("")] : partStarts;
  function countPart($gte: string, part: number): Promise<Backlog[]> {
    const isOpen = { $elemMatch: { $gte, $lt: starts[part + 1] ?? afterOpenTerms } };
    const $match = { account, stateTerms: isOpen, mailbox: { $nin: leftOut }, ...(site && { site }) };
    return segments.aggregate<Backlog>([{ $match }, { $group: { _id: null, ...backlogSums } }], countOptions).toArray();
  }
  return sumOf((await pMap(starts, countPart, { concurrency })).flat());
}
