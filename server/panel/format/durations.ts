import { type Duration, durationMs } from "@bufbuild/protobuf/wkt";
import prettyMs from "pretty-ms";

const unitsMs = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000 };

/** Exact, and in a form that the SDK reads back. */
export function formatDuration(duration: Duration): string {
  const ms = durationMs(duration);
  const [unit, size] = Object.entries(unitsMs).find(([, each]) => ms % each === 0) ?? ["ms", 1];
  return ms === 0 ? "0s" : `${ms / size}${unit}`;
}

export function formatAge(age: Duration | undefined): string {
  if (!age) return "–";
  const ms = Math.max(durationMs(age), unitsMs.s);
  return prettyMs(ms, { unitCount: 2, secondsDecimalDigits: 0, hideSeconds: ms >= unitsMs.h });
}

export function formatRelative(fromNowMs: number): string {
  if (Math.abs(fromNowMs) < 5000) return "just now";
  const span = prettyMs(Math.abs(fromNowMs), { compact: true, verbose: true });
  return fromNowMs < 0 ? `${span} ago` : `in ${span}`;
}
