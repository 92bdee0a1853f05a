import { Timestamp } from "mongodb";
import { randomId } from "../base/random-id.ts";
import type { PostKey } from "../mailbox/fingerprint.ts";
import { type Body, type Envelope, type Headers, isSameEnvelope } from "../mailbox/message.ts";
import type { Draft } from "../mailbox/new-segment.ts";
import type { Run } from "../mailbox/run.ts";
import { runAt, type Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { type Summary, summarize } from "./segment-summary.ts";
import { postTermsOf } from "./terms.ts";

/** A key and the consecutive messages that it covers. */
export interface StoredKey extends PostKey {
  readonly from: number;
  readonly count: number;
}

/** The envelope of the messages before index `to`, back to the previous entry. */
export interface StoredEnvelope extends Envelope {
  readonly to: number;
}

export interface SegmentDocument extends Summary {
  _id: string;
  account: string;
  site: string;
  mailbox: string;
  /** Random, so that a write that was rolled back cannot be confused with its successor. A write's segments share it. */
  version: string;
  postedAt: number;
  sizes: readonly number[];
  /** By first index, so that an update writes only the runs that changed. */
  runs: Record<string, Run>;
  request: Segment["request"];
  copyOf: Segment["copyOf"];
  group: Segment["group"];
  /** Its place in its group. The database fills it in, so no server's clock matters. */
  sequence?: Timestamp;
  /** Raised by the write that gives its group something to do, in case the writer dies before doing it. */
  flag?: string;
  keys?: readonly StoredKey[];
  envelopes: readonly StoredEnvelope[];
  postTerms: string[];
  /** Both are null at the index of a message whose content is gone, and empty once all is gone. */
  headers: (Headers | null)[];
  bodies: Body[];
}

/** A segment as one version of its document has it. */
export interface Versioned {
  readonly segment: Segment;
  readonly version: string;
}

export const stateFields = { version: 1, postedAt: 1, sizes: 1, runs: 1, request: 1, copyOf: 1, group: 1 } as const;
export type StateDocument = Pick<SegmentDocument, "_id" | keyof typeof stateFields>;

/** Starts with the server's id, by which its change stream skips its own writes. */
export function newVersion(serverId: string): string {
  return serverId + randomId();
}

export function fromDocument({
  _id,
  version,
  postedAt,
  sizes,
  runs,
  request,
  copyOf,
  group,
}: StateDocument): Versioned {
  return {
    version,
    segment: { id: _id, postedAt, sizes, runs: Object.values(runs), request: request ?? null, copyOf, group },
  };
}

export function envelopeAt(envelopes: readonly StoredEnvelope[], index: number): Envelope {
  const envelope = envelopes.find(({ to }) => index < to);
  if (!envelope) throw new Error(`a segment has no envelope for index ${index}`);
  return envelope;
}

export function toDocument(
  mailbox: Mailbox,
  { segment, version }: Versioned,
  drafts: readonly Draft[],
  keys: readonly StoredKey[],
): SegmentDocument {
  const envelopes: StoredEnvelope[] = [];
  drafts.forEach(({ envelope }, index) => {
    const next = drafts[index + 1];
    if (!next || !isSameEnvelope(envelope, next.envelope)) envelopes.push({ ...envelope, to: index + 1 });
  });
  const contents = drafts.map(({ content }, index) => (runAt(segment, index)?.hasContent ? content : undefined));
  return {
    _id: segment.id,
    account: mailbox.account,
    site: mailbox.site,
    mailbox: mailbox.id,
    version,
    postedAt: segment.postedAt,
    ...summarize(segment),
    runs: Object.fromEntries(segment.runs.map((run) => [run.from, run])),
    request: segment.request,
    copyOf: segment.copyOf,
    group: segment.group,
    ...(segment.group && { sequence: new Timestamp({ t: 0, i: 0 }), flag: version }),
    sizes: segment.sizes,
    ...(keys.length > 0 && { keys }),
    envelopes,
    postTerms: postTermsOf(envelopes),
    headers: segment.copyOf?.isShared ? [[]] : contents.map((content) => content?.headers ?? null),
    bodies: segment.copyOf?.isShared ? [null] : contents.map((content) => content?.body ?? null),
  };
}
