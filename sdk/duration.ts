import { durationFromMs, type Duration as WireDuration } from "@bufbuild/protobuf/wkt";
import ms, { type StringValue } from "ms";
import { invalidArgument } from "./error.ts";

/** Milliseconds, or a number with a unit: `"500ms"`, `"30s"`, `"5m"`, `"12h"`, `"7d"`. */
export type Duration = number | StringValue;

/** Protobuf's longest, about 10,000 years. */
const maxMs = 315_576_000_000_000;

export function toMs(given: Duration): number {
  // Text without a unit is refused: "30" could as well mean seconds.
  const value = typeof given === "number" ? given : /[a-z]$/i.test(given) ? ms(given) : undefined;
  if (value === undefined || !(value >= 0 && value <= maxMs)) {
    throw invalidArgument(`${JSON.stringify(given)} is not a duration; write it like "30s", "5m" or "12h"`);
  }
  return Math.round(value);
}

/** As the protos' messages hold it. */
export function duration(given: Duration): WireDuration;
export function duration(given: Duration | undefined): WireDuration | undefined;
export function duration(given: Duration | undefined): WireDuration | undefined {
  return given === undefined ? undefined : durationFromMs(toMs(given));
}
