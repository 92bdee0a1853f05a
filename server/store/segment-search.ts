import type { Document, FindOptions, Filter as Query } from "mongodb";
import type { Filter } from "../mailbox/filter.ts";
import { type IdRange, mailboxIdOf, segmentIdRange } from "../mailbox/ids.ts";
import { endStates, type Holder, openStates, type State } from "../mailbox/run.ts";
import { type Database, queryLimit } from "./database.ts";
import {
  fromDocument,
  type SegmentDocument,
  type StateDocument,
  type StoredEnvelope,
  stateFields,
  type Versioned,
} from "./segment-document.ts";
import { byIds } from "./segment-reads.ts";
import { term } from "./terms.ts";

/** Narrows a search to what one index can find. The caller still checks each message. */
export type Lookup =
  | { readonly by: "ids"; readonly segmentIds: readonly string[] }
  | { readonly by: "filter"; readonly filter: Filter }
  | { readonly by: "holder"; readonly endpointId: string }
  | { readonly by: "reader"; readonly holder: Holder }
  | { readonly by: "sentOrHeld"; readonly endpointId: string; readonly endpoint: string };

export interface Search {
  readonly account: string;
  readonly lookup: Lookup;
  /** Narrow it further, where set. */
  readonly site?: string;
  readonly mailboxIds?: readonly string[];
  readonly range?: IdRange;
}

export interface FoundSegment extends Versioned {
  readonly envelopes: readonly StoredEnvelope[];
}

const pageSize = 100;
const idsAhead = 5000;
// Without a request's answer, which can be large and is for its sender alone.
const { request: _, ...otherFields } = stateFields;
const projection = { ...otherFields, "request.senderId": 1, envelopes: 1 };
/** Without one snapshot, a segment whose state changes during the scan can move behind it in the index, and be missed. */
const readConcern = { level: "snapshot" } as const;

/**
 * Yields pages of committed segments in id order. Each page is a query of its own, so no cursor stays open.
 * Any plan finds every match, so they take turns, and the search moves at the pace of the rarest term.
 */
export async function* searchSegments({ segments }: Database, search: Search): AsyncGenerator<FoundSegment[]> {
  function find<Found extends Document>(
    { branches, hint }: Plan,
    start: Query<string>,
    options: FindOptions,
  ): Promise<Found[]> {
    const scope: Query<SegmentDocument> = {
      account: search.account,
      _id: { ...start, ...(search.range && { $lt: search.range.to }) },
      ...(search.site && { site: search.site }),
      ...(search.mailboxIds && { mailbox: { $in: search.mailboxIds } }),
    };
    const query = { $or: branches.map((branch) => ({ $and: [scope, branch] })) };
    return segments
      .find<Found>(query, { ...options, sort: { _id: 1 }, readConcern, ...(hint && { hint }), ...queryLimit })
      .toArray();
  }

  const plans = plansFor(search.lookup);
  const skip = (segmentId: string): string => skipFrom(segmentId, search.lookup);
  let start: Query<string> = { $gte: search.range?.from ?? "" };
  for (;;) {
    for (const plan of plans) {
      const found = await find<StateDocument & Pick<SegmentDocument, "envelopes">>(plan, start, {
        projection,
        limit: pageSize,
      });
      const last = found.at(-1);
      if (!last) return;
      yield found.map((document) => ({ ...fromDocument(document), envelopes: document.envelopes }));
      if (found.length < pageSize) return;
      start = { $gt: skip(last._id) };
      const isInTime = ({ _id }: { _id: string }): boolean => skip(_id) === _id;
      if (found.some(isInTime) || found[0]?._id.startsWith(mailboxIdOf(last._id))) continue;
      // Among small mailboxes a skip gains little, and ids alone are far cheaper to look through than pages.
      const ahead = await find<{ _id: string }>(plan, start, {
        projection: { _id: 1 },
        limit: idsAhead,
        batchSize: idsAhead + 1,
      });
      const next = ahead.find(isInTime) ?? ahead.at(-1);
      if (!next) return;
      start = { $gte: skip(next._id) };
    }
  }
}

/** Ids sort by mailbox and then by time, so a filter's times rule out whole stretches of them. */
function skipFrom(segmentId: string, lookup: Lookup): string {
  if (lookup.by !== "filter") return segmentId;
  const mailboxId = mailboxIdOf(segmentId);
  const { from, to } = segmentIdRange(mailboxId, lookup.filter.startAt, lookup.filter.endAt);
  if (segmentId < from) return from;
  return segmentId < to ? segmentId : segmentIdRange(mailboxId).to;
}

interface Plan {
  branches: Query<SegmentDocument>[];
  hint?: string;
}

function plansFor(lookup: Lookup): Plan[] {
  switch (lookup.by) {
    case "ids":
      return [{ branches: [byIds(lookup.segmentIds)], hint: "_id_" }];
    case "filter":
      return plansForFilter(lookup.filter);
    case "holder":
      return [anyTerm("stateTerms", [term.holder(lookup.endpointId)])];
    case "reader": {
      const { endpointId, reader, owner } = lookup.holder;
      return [anyTerm("stateTerms", [reader ? term.reader(endpointId, reader) : term.owner(owner)])];
    }
    case "sentOrHeld":
      return [
        { branches: [{ postTerms: term.sender(lookup.endpoint) }, { stateTerms: term.holder(lookup.endpointId) }] },
      ];
  }
}

/** Beyond this many terms MongoDB stops merging index scans and sorts in memory. */
const maxMergedTerms = 200;

/** One for each part of the filter, those that are likely to be rarest first. */
function plansForFilter({ ref, owner, states, senders, type }: Filter): Plan[] {
  const byState = (some: readonly State[]): Plan => anyTerm("stateTerms", some.map(term.state));
  const plans = [
    ref && anyTerm("postTerms", [term.ref(ref)]),
    owner && anyTerm("stateTerms", [term.owner(owner)]),
    senders.length > 0 && senders.length <= maxMergedTerms && anyTerm("postTerms", senders.map(term.sender)),
    type && anyTerm("postTerms", [term.type(type)]),
    states.length > 0 && byState(states),
  ].filter((plan) => typeof plan === "object");
  return plans.length > 0 ? plans : [byState([...openStates, ...endStates])];
}

function anyTerm(index: "postTerms" | "stateTerms", terms: string[]): Plan {
  return { branches: [{ [index]: { $in: terms } }], hint: index };
}
