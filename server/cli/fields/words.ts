import { type DescEnumValue, type DescField, fromJson, type JsonObject, type JsonValue } from "@bufbuild/protobuf";
import { DurationSchema, durationMs } from "@bufbuild/protobuf/wkt";
import prettyMs from "pretty-ms";
import { nestedSchemaOf } from "./paths.ts";

/** `maxFailures` as `max failures`. */
export function labelOf({ name }: DescField): string {
  return name.replaceAll("_", " ");
}

/** `DIRECTION_TO_BACKEND` as `to-backend`. */
function wordOf({ localName }: DescEnumValue): string {
  return localName.toLowerCase().replaceAll("_", "-");
}

/** An enum's value in JSON as a word. Empty if it is unspecified. */
export function enumWord(field: DescField, value: JsonValue): string {
  const known = field.enum?.values.find(({ name }) => name === value);
  if (!known) return String(value);
  return known.number === 0 ? "" : wordOf(known);
}

export function choicesOf(field: DescField): string[] {
  return field.enum?.values.filter(({ number }) => number !== 0).map(wordOf) ?? [];
}

export function jsonDurationMs(value: JsonValue): number {
  return durationMs(fromJson(DurationSchema, value));
}

/** To the second, in UTC. */
export function describeTime(isoTime: string): string {
  return isoTime.replace(/\.\d+Z$/, "Z");
}

/** A field's value in JSON, as people read it. Empty if there is none. */
export function describe(field: DescField, value: JsonValue | undefined): string {
  if (value === undefined) return "";
  if (Array.isArray(value)) return value.map((item) => describe(field, item)).join(", ");
  if (field.enum) return enumWord(field, value);
  if (field.message === DurationSchema) return prettyMs(jsonDurationMs(value));
  const nested = nestedSchemaOf(field);
  if (nested)
    return nested.fields.flatMap((each) => describePart(each, (value as JsonObject)[each.jsonName])).join(" ");
  if (field.message) return describeTime(String(value));
  if (typeof value === "boolean") return value ? "yes" : "no";
  return String(value);
}

/** As in `site lyon`, or `topic picks read`. */
function describePart(field: DescField, value: JsonValue | undefined): string[] {
  if (typeof value === "boolean") return value ? [labelOf(field)] : [];
  const text = describe(field, value);
  return text ? [labelOf(field), text] : [];
}
