import { Bell } from "../base/bell.ts";
import { Refusal } from "../base/refusal.ts";
import type { Caller } from "../directory/account.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { fingerprintOf, hashOf } from "../mailbox/fingerprint.ts";
import { parseMessageId, parseReceipt } from "../mailbox/ids.ts";
import { cutShort } from "../mailbox/limits.ts";
import { type Content, checkContent } from "../mailbox/message.ts";
import { type Outcome, outcomeOf, respond as respondRule } from "../mailbox/request-rules.ts";
import { type Answer, messageNotFound, runAt, type Segment } from "../mailbox/segment.ts";
import type { NewMessage } from "./draft.ts";
import type { Engine } from "./parts.ts";
import { post } from "./post.ts";

export interface RequestResult {
  readonly id: string;
  readonly outcome: Outcome;
}

export async function request(
  engine: Engine,
  caller: Caller,
  message: NewMessage,
  waitMs: number,
  signal: AbortSignal,
): Promise<RequestResult> {
  const startedAt = engine.clock.now();
  const [posted = messageNotFound()] = await post(engine, caller, [message], "");
  if (posted instanceof Error) throw posted;
  return awaitOutcome(engine, caller, posted.id, { startedAt, waitMs, isNew: !posted.duplicate }, signal);
}

/** When `signal` fires it answers "pending", so that the caller learns the id and can ask elsewhere. */
export async function awaitOutcome(
  { clock, directory, editor, watch }: Engine,
  caller: Caller,
  id: string,
  { startedAt, waitMs, isNew }: { startedAt: number; waitMs: number; isNew?: boolean },
  signal: AbortSignal,
): Promise<RequestResult> {
  const { mailboxId, segmentId, index } = parseMessageId(id);
  const mailbox = await findMailbox(directory, caller.account.id, mailboxId);
  if (!mailbox) throw noSuchRequest();

  const bell = new Bell();
  let latest: Segment | undefined;
  const changed = (segment: Segment | undefined): void => {
    // Reads can overtake each other, and an outcome is final.
    if (!latest || outcomeOf(latest).kind === "pending") latest = segment;
    bell.ring();
  };
  const stopWatching = watch.watch(segmentId, { changed, isWaiting: () => true });
  signal.addEventListener("abort", bell.ring);
  try {
    // A request that this call has just stored need not be read. An outcome must be, to be known as committed.
    const known = isNew ? editor.lastKnown(segmentId) : undefined;
    if (known && outcomeOf(known).kind === "pending") changed(known);
    else await watch.reread(segmentId);
    for (;;) {
      const run = latest && runAt(latest, index);
      if (!run || run.forgetAt <= clock.now() || latest?.request?.senderId !== caller.identity._id) {
        throw noSuchRequest();
      }
      const outcome = outcomeOf(latest);
      // Counted from the post at the earliest, so that a wait as long as the lifetime sees the deadline.
      const waitEndsAt = Math.max(startedAt, latest.postedAt) + waitMs;
      const now = clock.now();
      if (outcome.kind === "pending" && now >= run.expiresAt) {
        // Written before it is told, so that no server can hand out what was "never picked up".
        changed(await editor.refresh(mailbox, segmentId));
      } else if (outcome.kind === "pending" && now < waitEndsAt && !signal.aborted) {
        await bell.wait(clock, Math.min(waitEndsAt, run.expiresAt));
      } else {
        await directory.cache.reauthenticate(caller);
        return { id, outcome };
      }
    }
  } finally {
    stopWatching();
    signal.removeEventListener("abort", bell.ring);
  }
}

export async function respond(
  { directory, editor }: Engine,
  { identity, account }: Caller,
  receipt: string,
  reply: { response: Content } | { refusal: string },
): Promise<void> {
  const { mailboxId, segmentId, index, leaseId } = parseReceipt(receipt);
  const rule = respondRule(index, { leaseId, endpointId: identity._id }, toAnswer(reply));
  const mailbox = await findMailbox(directory, account.id, mailboxId);
  const edited = mailbox && (await editor.edit(mailbox, segmentId, rule));
  if (!edited) throw noSuchRequest();
  if (edited.result) throw edited.result;
}

function toAnswer(reply: { response: Content } | { refusal: string }): Answer {
  if ("refusal" in reply) {
    const refusal = cutShort(reply.refusal);
    return { fingerprint: hashOf(refusal), response: null, refusal };
  }
  checkContent(reply.response);
  return { fingerprint: fingerprintOf([{ content: reply.response }]), response: reply.response, refusal: "" };
}

function noSuchRequest(): Refusal {
  return new Refusal("NOT_FOUND", "there is no such request, or its history is over");
}
