import { groupBy } from "../base/group-by.ts";
import { quote } from "../base/refusal.ts";
import { denied, oversees, type reaches } from "../directory/access.ts";
import type { Caller, Topic } from "../directory/account.ts";
import type { Directory } from "../directory/directory.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { matchTopics, parseTopicPatterns } from "../directory/topic-lookup.ts";
import { type Filter, matchesPost, matchesState } from "../mailbox/filter.ts";
import { type MessageRef, mailboxIdOf, segmentIdRange } from "../mailbox/ids.ts";
import { indexesOf } from "../mailbox/segment.ts";
import { advance } from "../mailbox/time-rules.ts";
import { envelopeAt } from "../store/segment-document.ts";
import { type FoundSegment, type Lookup, type Search, searchSegments } from "../store/segment-search.ts";
import type { StoredMessage } from "./leased.ts";
import type { Writing } from "./segment-editor.ts";
import { sweep } from "./sweep.ts";

/** Which messages a call is about. Empty lists choose all. */
export interface Selection {
  readonly topics: readonly string[];
  readonly ids: readonly MessageRef[];
  readonly filter: Filter;
}

export interface FoundMessage extends StoredMessage {
  readonly mailbox: Topic;
}

export interface ScanPage {
  readonly messages: FoundMessage[];
  /** The last segment that was looked at, whether or not anything in it matched. */
  readonly lastSegmentId: string;
}

/** The named mailboxes, or all that the caller has to do with. `needs` is the access that each must allow. */
export async function chooseMailboxes(
  { cache }: Directory,
  caller: Caller,
  topics: readonly string[],
  needs: typeof reaches,
): Promise<Topic[]> {
  const names = parseTopicPatterns(caller, topics);
  const allows = (topic: Topic): boolean => needs(caller.identity, topic);
  await cache.catchUp();
  if (names.length === 0) return caller.account.topics().filter(allows);
  const check = (topic: Topic): void => {
    if (!allows(topic)) throw denied(`this key does not allow that on ${quote(topic.name)}`);
  };
  return matchTopics(caller, names, { allows, check });
}

/** Yields the selected messages in id order, as they stand now. The caller decides which of them may be shown. */
export async function* scan(
  parts: Writing,
  caller: Caller,
  selection: Selection,
  needs: typeof reaches,
  fromSegmentId = "",
): AsyncGenerator<ScanPage> {
  const { topics, ids, filter } = selection;
  const mailboxes =
    ids.length > 0 && topics.length === 0 ? undefined : await chooseMailboxes(parts.directory, caller, topics, needs);
  const mailboxIds = mailboxes?.map(({ id }) => id);
  if (ids.length === 0 && (filter.states.length > 0 || filter.owner))
    await sweep(parts, { account: caller.account.id, mailboxIds });

  const wanted = groupBy(ids, ({ segmentId }) => segmentId);
  for (const search of planSearches(caller, selection, mailboxes)) {
    const range = search.range ?? { from: "", to: "~" };
    if (range.to <= fromSegmentId) continue;
    const from = range.from > fromSegmentId ? range.from : fromSegmentId;
    for await (const page of searchSegments(parts.database, { ...search, range: { from, to: range.to } })) {
      const messages: FoundMessage[] = [];
      for (const found of page) {
        const indexes = wanted.get(found.segment.id)?.map(({ index }) => index);
        messages.push(...(await matchesIn(parts, caller, found, filter, indexes && new Set(indexes))));
      }
      yield { messages, lastSegmentId: page.at(-1)?.segment.id ?? from };
    }
  }
}

function planSearches(
  { identity, account }: Caller,
  { topics, ids, filter }: Selection,
  mailboxes: Topic[] | undefined,
): Search[] {
  const everywhere = { account: account.id, mailboxIds: mailboxes?.map(({ id }) => id) };
  const byFilter: Lookup = { by: "filter", filter };
  if (!mailboxes || ids.length > 0) {
    return [{ ...everywhere, lookup: { by: "ids", segmentIds: ids.map(({ segmentId }) => segmentId) } }];
  }
  // A rare term finds its few segments in one search, however many mailboxes there are.
  if (topics.length === 0 && (filter.ref || filter.owner)) return [{ ...everywhere, lookup: byFilter }];

  const own: Lookup = { by: "sentOrHeld", endpointId: identity._id, endpoint: identity.name };
  return mailboxes
    .toSorted((a, b) => (a.id < b.id ? -1 : 1))
    .map((mailbox) => ({
      account: account.id,
      mailboxIds: [mailbox.id],
      range: segmentIdRange(mailbox.id, filter.startAt, filter.endAt),
      lookup: oversees(identity, mailbox) ? byFilter : own,
    }));
}

async function matchesIn(
  { clock, directory }: Writing,
  { account }: Caller,
  found: FoundSegment,
  filter: Filter,
  indexes: ReadonlySet<number> | undefined,
): Promise<FoundMessage[]> {
  const mailbox = await findMailbox(directory, account.id, mailboxIdOf(found.segment.id));
  if (!mailbox) return [];
  const now = clock.now();
  const segment = advance(found.segment, { now, settings: mailbox.settings });
  return segment.runs
    .filter((run) => now < run.forgetAt && matchesState(filter, run))
    .flatMap((run) =>
      indexesOf(run).map((index) => ({ mailbox, segment, index, run, envelope: envelopeAt(found.envelopes, index) })),
    )
    .filter(({ index, envelope }) => (indexes?.has(index) ?? true) && matchesPost(filter, envelope, segment.postedAt));
}
