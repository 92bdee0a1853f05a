import { InvalidArgumentError } from "commander";
import { toMs } from "../../../sdk/duration.ts";
import type { Duration } from "../../../sdk/node.ts";
import { asError } from "../../base/refusal.ts";
import { readCount } from "./read.ts";

/** Makes commander report what `parse` throws, with the flag's name. */
export function reported<Value>(parse: () => Value): Value {
  try {
    return parse();
  } catch (error) {
    throw new InvalidArgumentError(asError(error).message);
  }
}

export function parseDuration(text: string): number {
  return reported(() => toMs(text as Duration));
}

export function parseCount(text: string): number {
  const count = reported(() => readCount(text));
  if (count === 0) throw new InvalidArgumentError("It must be at least 1.");
  return count;
}

/** Splits `name=value` at its first `=`. */
export function splitPair(text: string): [name: string, value: string | undefined] {
  const at = text.indexOf("=");
  return at < 0 ? [text, undefined] : [text.slice(0, at), text.slice(at + 1)];
}
