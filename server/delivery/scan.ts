import { groupBy } from "../base/group-by.ts";
import { oversees, type reaches } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { chooseMailboxes, findMailbox, type MailboxNames, namesNothing } from "../directory/mailbox-lookup.ts";
import type { AnyMailbox } from "../directory/mailboxes.ts";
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
  readonly mailboxes: MailboxNames;
  readonly ids: readonly MessageRef[];
  readonly filter: Filter;
}

export interface FoundMessage extends StoredMessage {
  readonly mailbox: AnyMailbox;
}

export interface ScanPage {
  readonly messages: FoundMessage[];
  /** The last segment that was looked at, whether or not anything in it matched. */
  readonly lastSegmentId: string;
}

/** Yields the selected messages in id order, as they stand now. The caller decides which of them may be shown. */
export async function* scan(
  parts: Writing,
  caller: Caller,
  selection: Selection,
  needs: typeof reaches,
  fromSegmentId = "",
): AsyncGenerator<ScanPage> {
  const { ids, filter } = selection;
  // Ids and rare terms find their few segments in one search, however many mailboxes there are.
  const isAccountWide =
    namesNothing(selection.mailboxes) &&
    Boolean(ids.length > 0 || filter.ref || filter.owner || caller.identity.kind === "admin");
  const mailboxes = isAccountWide
    ? undefined
    : await chooseMailboxes(parts.directory, caller, selection.mailboxes, needs);
  if (ids.length === 0 && (filter.states.length > 0 || filter.owner)) {
    await sweep(parts, { account: caller.account.id, mailboxIds: mailboxes?.map(({ id }) => id) });
  }

  const wanted = groupBy(ids, ({ segmentId }) => segmentId);
  for (const search of planSearches(caller, selection, mailboxes)) {
    const range = search.range ?? { from: "", to: "~" };
    if (range.to <= fromSegmentId) continue;
    const from = range.from > fromSegmentId ? range.from : fromSegmentId;
    for await (const page of searchSegments(parts.database, { ...search, range: { from, to: range.to } })) {
      const matches = page.map((found) => {
        const indexes = wanted.get(found.segment.id)?.map(({ index }) => index);
        return matchesIn(parts, caller, found, filter, indexes && new Set(indexes));
      });
      yield { messages: (await Promise.all(matches)).flat(), lastSegmentId: page.at(-1)?.segment.id ?? from };
    }
  }
}

function planSearches(
  { identity, account }: Caller,
  { ids, filter }: Selection,
  mailboxes: AnyMailbox[] | undefined,
): Search[] {
  const everywhere = { account: account.id, mailboxIds: mailboxes?.map(({ id }) => id) };
  const byFilter: Lookup = { by: "filter", filter };
  if (ids.length > 0) {
    return [{ ...everywhere, lookup: { by: "ids", segmentIds: ids.map(({ segmentId }) => segmentId) } }];
  }
  if (!mailboxes) return [{ ...everywhere, lookup: byFilter, site: identity.kind === "admin" ? identity.site : "" }];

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
