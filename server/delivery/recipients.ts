import type { Refusal } from "../base/refusal.ts";
import type { Feed } from "../directory/mailboxes.ts";
import { routesFrom } from "../directory/routing.ts";
import { groupOf } from "../mailbox/group.ts";
import { checkLimit } from "../mailbox/limits.ts";
import { topicDefaults } from "../mailbox/settings.ts";
import type { Unreached } from "../store/publication-document.ts";
import type { CandidateFinder } from "./candidates.ts";
import type { PublicationItem } from "./check-post.ts";
import type { PostCall } from "./post-call.ts";
import { mailboxFull, noRoute, outcomeUnknown, reachesNobody, refusalBy } from "./post-refusals.ts";

export interface Recipients {
  readonly feeds: Feed[];
  readonly unreached: Unreached[];
  /** The longest among the feeds. */
  readonly historyMs: number;
}

/** The publications of a call that require recipients keep their order, as a group does. */
const required = "required";

/**
 * Counts the publication into the feeds that take it, or throws its refusal. Those without a route are
 * named only if the sender named them, or it would learn of endpoints that it may not reach.
 */
export async function chooseRecipients(
  call: PostCall,
  item: PublicationItem,
  findCandidates: CandidateFinder,
): Promise<Recipients> {
  const { engine, caller, order } = call;
  const { draft, audience, position, requireRecipients } = item;
  const { sender, type } = draft.envelope;
  const isRouted = routesFrom(caller, type);
  const routed = (await findCandidates(audience, draft.envelope)).filter((feed) => isRouted(feed.endpoint));
  checkLimit("recipients", routed.length, "recipientsPerPublication");
  await engine.depth.prepare(routed, 1);

  const routedNames = new Set(routed.map(({ name }) => name));
  const refusals = new Map<string, Refusal>();
  for (const name of audience.names) if (!routedNames.has(name)) refusals.set(name, noRoute(sender, name, type));
  const feeds = routed.filter((feed) => {
    const refusal =
      refusalBy(feed, caller.account, draft) ?? (engine.depth.admit(feed, 1) === 0 ? mailboxFull(feed) : undefined);
    if (refusal) refusals.set(feed.name, refusal);
    return !refusal;
  });
  const historyMs =
    feeds.reduce((longest, feed) => Math.max(longest, feed.settings.historyMs), 0) || topicDefaults.historyMs;

  const groupKeys = [
    ...routed.flatMap((feed) => groupOf(feed, draft)?.key ?? []),
    ...(requireRecipients ? [required] : []),
  ];
  const failure =
    groupKeys.map((key) => order.failureBefore(key, position)).find(Boolean) ??
    outcomeUnknown(item.firstTryAt, historyMs, engine.clock.now()) ??
    shortfallOf(item, feeds, refusals);
  if (failure) {
    for (const feed of feeds) engine.depth.refund(feed, 1);
    for (const key of groupKeys) order.note(key, position, failure);
    if (requireRecipients) order.stop(required, position, failure);
    throw failure;
  }
  return { feeds, historyMs, unreached: [...refusals].map(([endpoint, { reason }]) => ({ endpoint, reason })) };
}

function shortfallOf(
  { audience: { names }, draft, requireRecipients }: PublicationItem,
  feeds: readonly Feed[],
  refusals: ReadonlyMap<string, Refusal>,
): Refusal | undefined {
  if (names.length > 0 && names.every((name) => refusals.has(name))) return refusals.get(names[0] ?? "");
  if (!requireRecipients) return undefined;
  const all = [...refusals.values()];
  const full = all.find(({ reason }) => reason === "MAILBOX_FULL");
  return full ?? (feeds.length > 0 ? undefined : (all[0] ?? reachesNobody(draft.envelope.type)));
}
