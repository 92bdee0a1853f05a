import { isDeepStrictEqual } from "node:util";
import { groupBy } from "../base/group-by.ts";
import { invalid, Refusal } from "../base/refusal.ts";
import { checkAdmin, oversees } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { namesNothing, noMailboxes } from "../directory/mailbox-lookup.ts";
import { findManagedTopic } from "../directory/topics.ts";
import { everyMessage, matchesState } from "../mailbox/filter.ts";
import { extendLifetime, redrive } from "../mailbox/operator-rules.ts";
import { type Actor, deleteById } from "../mailbox/owner-rules.ts";
import { openStates, type State } from "../mailbox/run.ts";
import type { Step } from "../mailbox/segment.ts";
import { type FoundMessage, type Selection, scan } from "./scan.ts";
import type { Writing } from "./segment-editor.ts";

// The calls that act on every message that a filter selects. If one is cut off, repeating it finishes the job.

export interface Tally {
  changed: number;
  refused: number;
}

export interface BulkCall {
  readonly parts: Writing;
  readonly caller: Caller;
  readonly signal: AbortSignal;
}

export function redriveMessages(call: BulkCall, selection: Selection): Promise<Tally> {
  const states = narrowStates(selection, ["dead", "expired", "acked"], ["dead", "expired"]);
  return stepSelected(call, states, redrive(call.caller.identity.name), isNoRequest);
}

export function extendLifetimes(call: BulkCall, selection: Selection, lifetimeMs: number): Promise<Tally> {
  const waiting: State[] = ["delayed", "ready", "leased"];
  return stepSelected(call, narrowStates(selection, waiting, waiting), extendLifetime(lifetimeMs), isNoRequest);
}

export async function purgeTopic(call: BulkCall, name: string): Promise<Tally> {
  const topic = await findManagedTopic(call.parts.directory, call.caller, name);
  const selection = { mailboxes: { ...noMailboxes, topics: [topic.name] }, ids: [], filter: everyMessage };
  return deleteOpen(call, selection, { owner: "", force: true });
}

/** A filter that someone forgot to fill in must not empty a mailbox, so that takes `all`. */
export async function deleteSelected(
  call: BulkCall,
  selection: Selection,
  { all, ...as }: Pick<Actor, "owner" | "force"> & { all: boolean },
): Promise<Tally> {
  if (as.force) checkAdmin(call.caller.identity, call.caller.identity.site);
  if (!all && selection.ids.length === 0 && isDeepStrictEqual(selection.filter, everyMessage)) {
    throw invalid("this filter would delete every message; say so with `all`");
  }
  // Unless it is asked for, what is being handled stays.
  const { filter } = selection;
  const isUnreadOnly = !all && !as.force && !as.owner && filter.states.length === 0;
  const states = isUnreadOnly ? openStates.filter((state) => state !== "leased") : filter.states;
  return deleteOpen(call, { ...selection, filter: { ...filter, states } }, as);
}

function deleteOpen(call: BulkCall, selection: Selection, as: Pick<Actor, "owner" | "force">): Promise<Tally> {
  const { identity } = call.caller;
  const { filter, ...where } = narrowStates(selection, openStates, openStates);
  // Bounded in time, so that it ends even while posts keep coming. The margin covers other servers' clocks.
  const endAt = Math.min(filter.endAt, call.parts.clock.now() + 200);
  const step = deleteById({ endpointId: identity._id, endpoint: identity.name, owner: as.owner, force: as.force });
  return stepSelected(call, { ...where, filter: { ...filter, endAt } }, step, () => true);
}

function isNoRequest({ segment }: FoundMessage): boolean {
  return !segment.request;
}

function narrowStates(selection: Selection, allowed: readonly State[], byDefault: readonly State[]): Selection {
  const { mailboxes, ids, filter } = selection;
  if (namesNothing(mailboxes) && ids.length === 0) throw invalid("the filter must name mailboxes or ids");
  const wrong = filter.states.find((state) => !allowed.includes(state));
  if (wrong) throw invalid(`this call is for messages that are ${allowed.join(" or ")}, not ${wrong}`);
  return { mailboxes, ids, filter: { ...filter, states: filter.states.length > 0 ? filter.states : byDefault } };
}

async function stepSelected(
  { parts, caller, signal }: BulkCall,
  selection: Selection,
  step: Step,
  includes: (message: FoundMessage) => boolean,
): Promise<Tally> {
  const tally = { changed: 0, refused: 0 };
  const ifStillSelected: Step = (run, moment) => (matchesState(selection.filter, run) ? step(run, moment) : run);
  for await (const { messages } of scan(parts, caller, selection, oversees)) {
    signal.throwIfAborted();
    const chosen = messages.filter((message) => includes(message) && oversees(caller.identity, message.mailbox));
    const edits = [...groupBy(chosen, ({ segment }) => segment.id)].map(([segmentId, group]) =>
      parts.editor.step(
        group[0].mailbox,
        segmentId,
        group.map(({ index }) => index),
        ifStillSelected,
      ),
    );
    for (const outcome of (await Promise.all(edits)).flat()) {
      if (outcome instanceof Refusal) tally.refused += 1;
      else if (outcome.changed) tally.changed += 1;
    }
  }
  return tally;
}
