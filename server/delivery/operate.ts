import { groupBy } from "../base/group-by.ts";
import { invalid, Refusal } from "../base/refusal.ts";
import { oversees } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { findManagedTopic } from "../directory/topics.ts";
import { everyMessage, matchesState } from "../mailbox/filter.ts";
import { extendLifetime, redrive } from "../mailbox/operator-rules.ts";
import { deleteById } from "../mailbox/owner-rules.ts";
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
  const { parts, caller } = call;
  const topic = await findManagedTopic(parts.directory, caller, name);
  const step = deleteById({ endpointId: caller.identity._id, endpoint: caller.identity.name, owner: "", force: true });
  // Bounded in time, so that it ends even while posts keep coming. The margin covers other servers' clocks.
  const filter = { ...everyMessage, states: openStates, endAt: parts.clock.now() + 200 };
  return stepSelected(call, { topics: [topic.name], ids: [], filter }, step, () => true);
}

function isNoRequest({ segment }: FoundMessage): boolean {
  return !segment.request;
}

function narrowStates(selection: Selection, allowed: readonly State[], byDefault: readonly State[]): Selection {
  const { topics, ids, filter } = selection;
  if (topics.length === 0 && ids.length === 0) throw invalid("the filter must name mailboxes or ids");
  const wrong = filter.states.find((state) => !allowed.includes(state));
  if (wrong) throw invalid(`this call is for messages that are ${allowed.join(" or ")}, not ${wrong}`);
  return { topics, ids, filter: { ...filter, states: filter.states.length > 0 ? filter.states : byDefault } };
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
