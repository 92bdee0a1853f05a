import { groupBy } from "../base/group-by.ts";
import { asError, attempt, invalid, Refusal } from "../base/refusal.ts";
import { checkAdmin, denied, mayUse, oversees, reaches } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { noMailboxes } from "../directory/mailbox-lookup.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
import { everyMessage } from "../mailbox/filter.ts";
import { type MessageRef, messageId, parseMessageId } from "../mailbox/ids.ts";
import { checkBatchSize, checkLabel } from "../mailbox/limits.ts";
import { type Actor, assign, cancel, deleteById, releaseById } from "../mailbox/owner-rules.ts";
import { messageNotFound, type Step, type Stepped } from "../mailbox/segment.ts";
import { assignmentTerms, findHolder } from "./assignment.ts";
import { sees } from "./inspect.ts";
import { type FoundMessage, scan } from "./scan.ts";
import type { Writing } from "./segment-editor.ts";

// The calls that act on messages by id. Each gives one result per id.

type Results = Promise<(Stepped | Error)[]>;

export interface AssignOptions {
  readonly owner: string;
  readonly ownerEndpoint: string;
  readonly leaseMs: number;
}

export async function assignMessages(
  parts: Writing,
  caller: Caller,
  ids: readonly string[],
  options: AssignOptions,
): Results {
  const { identity } = caller;
  if (!options.owner) throw invalid("owner must not be empty");
  const holder = await findHolder(parts.directory, caller, options.ownerEndpoint);
  const isForItself = typeof holder !== "string" && holder._id === identity._id;
  const assignIn = (mailbox: AnyMailbox): Step => {
    const step = assign(assignmentTerms(holder, mailbox, options.owner, options.leaseMs));
    if (oversees(identity, mailbox)) return step;
    // Who holds a message, and how it stands, is for overseers to know.
    return (run, moment) => {
      const next = step(run, moment);
      return next instanceof Refusal ? new Refusal(next.reason, "the message is not ready to be assigned") : next;
    };
  };
  const steps = new Map<string, Step>();
  return stepByIds(parts, caller, ids, (message) => {
    const { mailbox } = message;
    if (!oversees(identity, mailbox)) {
      if (!mayUse(identity, mailbox, "read")) throw hiddenOrDenied(caller, message);
      if (!isForItself) throw denied("this key may assign messages only to itself");
    }
    const step = steps.get(mailbox.id) ?? assignIn(mailbox);
    steps.set(mailbox.id, step);
    return step;
  });
}

export function releaseMessages(
  parts: Writing,
  caller: Caller,
  ids: readonly string[],
  options: Pick<Actor, "owner" | "force">,
): Results {
  return stepAsActor(parts, caller, ids, options, releaseById);
}

export function deleteMessages(
  parts: Writing,
  caller: Caller,
  ids: readonly string[],
  options: Pick<Actor, "owner" | "force">,
): Results {
  return stepAsActor(parts, caller, ids, options, deleteById);
}

export function cancelMessages(parts: Writing, caller: Caller, ids: readonly string[]): Results {
  const step = cancel(caller.identity.name);
  return stepByIds(parts, caller, ids, (message) => {
    if (message.envelope.senderId !== caller.identity._id) throw hiddenOrDenied(caller, message);
    return step;
  });
}

async function stepAsActor(
  parts: Writing,
  caller: Caller,
  ids: readonly string[],
  { owner, force }: Pick<Actor, "owner" | "force">,
  ruleFor: (actor: Actor) => Step,
): Results {
  const { identity } = caller;
  checkLabel("owner", owner);
  if (force) checkAdmin(identity, identity.site);
  const asOverseer = ruleFor({ endpointId: identity._id, endpoint: identity.name, owner, force });
  // Anyone else may change only what it holds, and may repeat a call that has already had its effect.
  const asHolder: Step = (run, moment) => {
    const next = asOverseer(run, moment);
    const isAllowed = run.lease?.endpointId === identity._id && (run.state === "leased" || next === run);
    return isAllowed ? next : denied("this key may do that only to a message that it holds");
  };
  return stepByIds(parts, caller, ids, (message) => {
    if (oversees(identity, message.mailbox)) return asOverseer;
    if (message.run.lease?.endpointId === identity._id) return asHolder;
    throw hiddenOrDenied(caller, message);
  });
}

export function hiddenOrDenied(caller: Caller, message: FoundMessage): Error {
  return sees(caller, message) ? denied("this key does not allow that on this message") : messageNotFound();
}

/** `stepFor` throws if the caller may not act on the message. Messages with the same step share an edit. */
export async function stepByIds(
  parts: Writing,
  caller: Caller,
  ids: readonly string[],
  stepFor: (message: FoundMessage) => Step,
): Results {
  checkBatchSize("ids", ids.length);
  const refs = ids.map((id) => attempt(() => parseMessageId(id)));
  const valid = refs.filter((ref): ref is MessageRef => !(ref instanceof Error));
  const outcomes = new Map<string, Stepped | Error | undefined>();
  const selection = { mailboxes: noMailboxes, ids: valid, filter: everyMessage };
  for await (const { messages } of valid.length > 0 ? scan(parts, caller, selection, reaches) : []) {
    const groups = [...groupBy(messages, ({ segment }) => segment.id).values()].flatMap((inSegment) => [
      ...groupBy(inSegment, (message) => attempt(() => stepFor(message))),
    ]);
    await Promise.all(
      groups.map(async ([step, group]) => {
        const [{ mailbox, segment }] = group;
        const indexes = group.map(({ index }) => index);
        const stepped =
          step instanceof Error ? step : await parts.editor.step(mailbox, segment.id, indexes, step).catch(asError);
        for (const [position, index] of indexes.entries()) {
          outcomes.set(messageId(segment.id, index), stepped instanceof Error ? stepped : stepped[position]);
        }
      }),
    );
  }
  return refs.map((ref) =>
    ref instanceof Error ? ref : (outcomes.get(messageId(ref.segmentId, ref.index)) ?? messageNotFound()),
  );
}
