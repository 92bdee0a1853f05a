import {
  type DescField,
  type DescMessage,
  fromJson,
  type JsonObject,
  type JsonValue,
  ScalarType,
  toJson,
} from "@bufbuild/protobuf";
import { base64Decode } from "@bufbuild/protobuf/wire";
import { DurationSchema, TimestampSchema } from "@bufbuild/protobuf/wkt";
import { toMs } from "../../../sdk/duration.ts";
import { type Duration, duration } from "../../../sdk/node.ts";
import { asError, attempt, quote } from "../../base/refusal.ts";
import { nestedSchemaOf } from "./paths.ts";
import { choicesOf } from "./words.ts";

// Turns what people type, in flags, YAML and JSON, into protobuf's JSON. The field's type decides what a
// text means, so `no` and `007` are names where a name belongs.

export type Path = readonly (string | number)[];

export class FieldError extends Error {
  /** The keys, as they were typed, that lead to the value. */
  readonly path: Path;

  constructor(path: Path, message: string) {
    super(message);
    this.path = path;
  }
}

const maxInt32 = 2 ** 31 - 1;

/** Null stands for a field that is not given. */
export function readMessage(
  schema: DescMessage,
  typed: unknown,
  path: Path = [],
  fields: readonly DescField[] = schema.fields,
): JsonObject {
  const message: JsonObject = {};
  const keysByChoice = new Map<object, string>();
  for (const [key, value] of entriesOf(typed, path)) {
    const field = findByName(fields, ({ jsonName }) => jsonName, key, [...path, key]);
    if (value === null) continue;
    const rival = keysByChoice.get(field.oneof ?? field);
    if (rival) throw new FieldError([...path, key], `cannot be given together with ${quote(rival)}`);
    keysByChoice.set(field.oneof ?? field, key);
    message[field.jsonName] = readField(field, value, [...path, key]);
  }
  return message;
}

export function readField(field: DescField, typed: unknown, path: Path = []): JsonValue {
  if (field.fieldKind === "list") {
    if (!Array.isArray(typed)) throw new FieldError(path, "must be a list, as in [a, b]");
    return typed.map((item, index) => readValue(field, item, [...path, index]));
  }
  if (field.fieldKind !== "map") return readValue(field, typed, path);
  return Object.fromEntries(entriesOf(typed, path).map(([key, item]) => [key, readValue(field, item, [...path, key])]));
}

export function entriesOf(typed: unknown, path: Path): [string, unknown][] {
  if (typeof typed === "object" && typed !== null && !Array.isArray(typed)) return Object.entries(typed);
  throw new FieldError(path, "must have fields, each with a name, a colon and a value");
}

/** Case, spaces, `-` and `_` do not matter. */
export function findByName<Item>(
  items: readonly Item[],
  nameOf: (item: Item) => string,
  key: string,
  path: Path,
): Item {
  const found = items.find((item) => nameOf(item) === key) ?? items.find((item) => isSpelled(nameOf(item), key));
  if (found) return found;
  throw new FieldError(path, `is not a field here; there are ${items.map(nameOf).join(", ")}`);
}

function isSpelled(name: string, typed: string): boolean {
  const plain = (text: string): string => text.toLowerCase().replace(/[\s_-]/g, "");
  return plain(name) === plain(typed);
}

function readValue(field: DescField, typed: unknown, path: Path): JsonValue {
  const nested = nestedSchemaOf(field);
  if (nested) return readMessage(nested, typed, path);
  try {
    return readPlainValue(field, typed);
  } catch (error) {
    throw new FieldError(path, asError(error).message);
  }
}

function readPlainValue(field: DescField, typed: unknown): JsonValue {
  if (typed === null) throw new Error("has no value");
  if (typeof typed === "object")
    throw new Error("must be a single value; put text that has brackets or a colon in quotes");
  if (field.scalar === ScalarType.STRING || field.scalar === ScalarType.BYTES) return readText(field, typed);
  const text = String(typed).trim();
  if (field.enum) return readEnum(field, text);
  if (field.message === DurationSchema) return toJson(DurationSchema, duration(text as Duration));
  if (field.message === TimestampSchema) return readTime(text);
  return field.scalar === ScalarType.BOOL ? readSwitch(text) : readCount(text);
}

function readText(field: DescField, typed: unknown): string {
  // A JSON number may have lost digits by now.
  if (typeof typed !== "string") throw new Error("must be text, in quotes");
  if (!typed.isWellFormed()) throw new Error("has half of a character");
  if (field.scalar === ScalarType.BYTES && attempt(() => base64Decode(typed)) instanceof Error) {
    throw new Error("must be Base64");
  }
  return typed;
}

function readEnum(field: DescField, text: string): string {
  const value = field.enum?.values.find(({ name, localName }) => isSpelled(localName, text) || isSpelled(name, text));
  if (value?.number) return value.name;
  throw new Error(`${quote(text)} is not one of ${choicesOf(field).join(", ")}`);
}

function readSwitch(text: string): boolean {
  if (/^(true|yes|on)$/i.test(text)) return true;
  if (/^(false|no|off)$/i.test(text)) return false;
  throw new Error(`${quote(text)} is neither true nor false`);
}

/** Without leading zeros, which some read as octal. */
export function readCount(text: string): number {
  if (/^(0|[1-9]\d*)$/.test(text) && Number(text) <= maxInt32) return Number(text);
  throw new Error(`${quote(text)} is not a whole number from 0 to ${maxInt32}, in plain digits`);
}

function readTime(text: string): JsonValue {
  const agoMs = attempt(() => toMs(text as Duration));
  if (typeof agoMs === "number") return new Date(Date.now() - agoMs).toISOString();
  const time = /^[\d-]{10}$/.test(text) ? `${text}T00:00:00Z` : text;
  if (!(attempt(() => fromJson(TimestampSchema, time)) instanceof Error)) return time;
  throw new Error(`${quote(text)} is not a time; write 2030-01-31, 2030-01-31T08:00:00+01:00, or 2h for two hours ago`);
}
