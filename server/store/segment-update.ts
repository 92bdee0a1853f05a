import type { UpdateFilter } from "mongodb";
import { needsTending } from "../mailbox/order-rules.ts";
import { indexesOf, runAt, type Segment } from "../mailbox/segment.ts";
import type { SegmentDocument, Versioned } from "./segment-document.ts";
import { type Summary, summarize } from "./segment-summary.ts";
import { isOpenTerm } from "./terms.ts";

type Fields = Record<string, unknown>;

/**
 * The smallest update that turns one state into the next. It drops content in the write that ends it.
 * It names nothing that stays, such as a mailbox or an old lease, so that segments which change alike get
 * the same update.
 */
export function toUpdate(before: Segment, { segment: after, version }: Versioned): UpdateFilter<SegmentDocument> {
  const $set: Fields = { version };
  const $unset: Record<string, true> = {};
  const [was, is] = [summarize(before), summarize(after)];
  for (const field in was) if (!(field in is)) $unset[field] = true;
  for (const field of Object.keys(is) as (keyof Summary)[]) {
    if (field === "stateTerms") setTerms($set, was.stateTerms, is.stateTerms);
    else if (is[field] !== was[field]) $set[field] = is[field];
  }
  if (after.request !== before.request) $set.request = after.request;
  if (after.group && before.group) setChanged($set, "group", before.group, after.group);
  if (needsTending(before, after)) $set.flag = version;

  const keepsContent = after.runs.some((run) => run.hasContent);
  if (!keepsContent) Object.assign($set, { headers: [], bodies: [] });
  const unchanged = new Set(before.runs);
  for (const run of after.runs) {
    if (unchanged.has(run)) continue;
    const earlier = runAt(before, run.from);
    if (earlier?.from === run.from) setChanged($set, `runs.${run.from}`, earlier, run);
    else $set[`runs.${run.from}`] = run;
    if (keepsContent && !run.hasContent && earlier?.hasContent) {
      for (const index of indexesOf(run)) $set[`headers.${index}`] = $set[`bodies.${index}`] = null;
    }
  }
  return { $set, $unset };
}

function setChanged<Part extends object>($set: Fields, path: string, before: Part, after: Part): void {
  for (const field in after) if (after[field] !== before[field]) $set[`${path}.${field}`] = after[field];
}

/** A segment that only waits has two terms, of which the first names its mailbox. That one is left in place. */
function setTerms($set: Fields, before: readonly string[], after: readonly string[]): void {
  if (before.length === 2 && isOpenTerm(before[0]) && isOpenTerm(after[0])) {
    for (let position = 1; position < after.length; position++) $set[`stateTerms.${position}`] = after[position];
  } else {
    $set.stateTerms = after;
  }
}
