import type { Filter as Query } from "mongodb";
import type { Filter } from "../mailbox/filter.ts";
import type { IdRange } from "../mailbox/ids.ts";
import { endStates, type Holder, openStates } from "../mailbox/run.ts";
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
// Without a request's answer, which can be large and is for its sender alone.
const { request: _, ...otherFields } = stateFields;
const projection = { ...otherFields, "request.senderId": 1, envelopes: 1 };
/** Without one snapshot, a segment whose state changes during the scan can move behind it in the index, and be missed. */
const readConcern = { level: "snapshot" } as const;

/** Yields pages of committed segments in id order. Each page is a query of its own, so no cursor stays open. */
export async function* searchSegments({ segments }: Database, search: Search): AsyncGenerator<FoundSegment[]> {
  let start: Query<string> = { $gte: search.range?.from ?? "" };
  for (;;) {
    const scope: Query<SegmentDocument> = {
      account: search.account,
      _id: { ...start, ...(search.range && { $lt: search.range.to }) },
      ...(search.site && { site: search.site }),
      ...(search.mailboxIds && { mailbox: { $in: search.mailboxIds } }),
    };
    const { branches, hint } = plan(search.lookup);
    const found = await segments
      .find<StateDocument & Pick<SegmentDocument, "envelopes">>(
        { $or: branches.map((branch) => ({ $and: [scope, branch] })) },
        { projection, sort: { _id: 1 }, limit: pageSize, readConcern, ...(hint && { hint }), ...queryLimit },
      )
      .toArray();
    const last = found.at(-1);
    if (!last) return;
    yield found.map((document) => ({ ...fromDocument(document), envelopes: document.envelopes }));
    if (found.length < pageSize) return;
    start = { $gt: last._id };
  }
}

interface Plan {
  branches: Query<SegmentDocument>[];
  hint?: string;
}

function plan(lookup: Lookup): Plan {
  switch (lookup.by) {
    case "ids":
      return { branches: [byIds(lookup.segmentIds)], hint: "_id_" };
    case "filter":
      return planFilter(lookup.filter);
    case "holder":
      return anyTerm("stateTerms", [term.holder(lookup.endpointId)]);
    case "reader": {
      const { endpointId, reader, owner } = lookup.holder;
      return anyTerm("stateTerms", [reader ? term.reader(endpointId, reader) : term.owner(owner)]);
    }
    case "sentOrHeld":
      return {
        branches: [{ postTerms: term.sender(lookup.endpoint) }, { stateTerms: term.holder(lookup.endpointId) }],
      };
  }
}

/** Beyond this many terms MongoDB stops merging index scans and sorts in memory. */
const maxMergedTerms = 200;

/** Takes the term that is likely to be rarest. */
function planFilter({ ref, owner, states, senders, type }: Filter): Plan {
  if (ref) return anyTerm("postTerms", [term.ref(ref)]);
  if (owner) return anyTerm("stateTerms", [term.owner(owner)]);
  if (states.length === 0 || states.includes("acked")) {
    if (senders.length > 0 && senders.length <= maxMergedTerms) return anyTerm("postTerms", senders.map(term.sender));
    if (type) return anyTerm("postTerms", [term.type(type)]);
  }
  return anyTerm("stateTerms", (states.length > 0 ? states : [...openStates, ...endStates]).map(term.state));
}

function anyTerm(index: "postTerms" | "stateTerms", terms: string[]): Plan {
  return { branches: [{ [index]: { $in: terms } }], hint: index };
}
