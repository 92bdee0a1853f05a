import { byPlace, type Choice } from "../mailbox/lease-rules.ts";
import type { Segment } from "../mailbox/segment.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Portion } from "./content-reads.ts";
import type { Reader } from "./reader.ts";

export interface Candidate {
  readonly mailbox: Mailbox;
  readonly segment: Segment;
}

/** A part of one segment that is set aside for one reader, until its write is over. */
export interface Share extends Candidate, Portion {
  readonly reader: Reader;
}

/**
 * Deals the chosen messages out, oldest first, filling one reader after another. If they are `turns`, a
 * group's go to one reader, and only so many that the other groups find room too.
 */
export function allot(
  candidates: readonly Candidate[],
  choose: Choice,
  now: number,
  readers: Iterator<Reader, void>,
  { turns }: { turns: boolean },
): { shares: Share[]; hasLeftover: boolean } {
  const runs = candidates
    .flatMap((candidate) =>
      choose(candidate.segment, now).map((run) => ({ candidate, segment: candidate.segment, run })),
    )
    .sort(byPlace);
  const undealt = new Set(runs.flatMap(({ candidate }) => (turns && candidate.segment.group ? candidate : [])));
  const turnsLeft = new Map<Candidate, number>();
  const shares: Share[] = [];
  const ofReader = new Map<Candidate, Share>();
  let reader: Reader | undefined;
  for (const { candidate, run } of runs) {
    for (let index = run.from; index < run.to; index++) {
      const left = turnsLeft.get(candidate);
      if (left !== undefined && (left === 0 || !reader?.hasRoom || !ofReader.has(candidate))) break;
      while (!reader?.hasRoom) {
        const next = readers.next();
        if (next.done) return { shares, hasLeftover: true };
        reader = next.value;
        ofReader.clear();
      }
      if (left !== undefined) turnsLeft.set(candidate, left - 1);
      else if (undealt.delete(candidate)) turnsLeft.set(candidate, reader.turnSize(undealt.size + 1) - 1);
      let share = ofReader.get(candidate);
      if (!share) {
        const { mailbox, segment } = candidate;
        share = { mailbox, segment, reader, amount: { messages: 0, bytes: 0 }, span: { from: index, to: index } };
        ofReader.set(candidate, share);
        shares.push(share);
      }
      share.span.from = Math.min(share.span.from, index);
      share.span.to = Math.max(share.span.to, index + 1);
      reader.reserve(share.amount, candidate.segment.sizes[index] ?? 0);
    }
  }
  return { shares, hasLeftover: false };
}
