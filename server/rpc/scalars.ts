import { type Duration, durationFromMs, type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { invalid } from "../base/refusal.ts";
import { checkLimit, type LimitName, limits } from "../mailbox/limits.ts";

/** Rounds up to whole milliseconds, so that a tiny duration never becomes none. */
export function toMs(what: string, duration: Duration | undefined, max: LimitName, minMs = 0): number | undefined {
  if (!duration) return undefined;
  const ms = Number(duration.seconds) * 1000 + Math.ceil(duration.nanos / 1e6);
  if (ms < minMs) throw invalid(`${what} must be at least ${minMs / 1000}s`);
  checkLimit(`milliseconds of ${what}`, ms, max);
  return ms;
}

export function toLeaseMs(lease: Duration | undefined): number | undefined {
  return toMs("lease", lease, "leaseMs", limits.minLeaseMs);
}

export function toLifetimeMs(lifetime: Duration | undefined): number | undefined {
  return toMs("lifetime", lifetime, "lifetimeMs", 1);
}

/** Zero is how protobuf says "not set". */
export function toCount(what: string, count: number, max: LimitName, byDefault: number): number {
  if (count < 0) throw invalid(`${what} must not be negative`);
  checkLimit(what, count, max);
  return count || byDefault;
}

export function atLeastOne(what: string, count: number | undefined, max?: LimitName): number | undefined {
  if (count === undefined) return undefined;
  if (count < 1) throw invalid(`${what} must be at least 1`);
  if (max) checkLimit(what, count, max);
  return count;
}

export function toDuration(ms: number): Duration | undefined {
  return Number.isFinite(ms) ? durationFromMs(Math.max(0, ms)) : undefined;
}

export function toTimestamp(ms: number): Timestamp | undefined {
  return Number.isFinite(ms) ? timestampFromMs(ms) : undefined;
}

/** Translates between an enum of the protos and our own words, both ways from one table. */
export function enumTable<Word extends string, Value extends number>(what: string, values: Record<Word, Value>) {
  const words = new Map(Object.entries<Value>(values).map(([word, value]) => [value, word as Word]));
  return {
    toWire: (word: Word): Value => values[word],
    fromWire(value: number): Word {
      const word = words.get(value as Value);
      if (!word) throw invalid(value === 0 ? `${what} must be given` : `${what} ${value} is unknown`);
      return word;
    },
  };
}
