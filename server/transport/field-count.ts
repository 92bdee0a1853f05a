import type { DescMessage } from "@bufbuild/protobuf";
import { BinaryReader, WireType } from "@bufbuild/protobuf/wire";
import { attempt } from "../base/refusal.ts";
import { limits, overLimit } from "../mailbox/limits.ts";

/**
 * Refuses a request with too many fields, before it is decoded: two bytes can stand for an object,
 * so a few megabytes would become gigabytes. What is malformed is left for the decoder to describe.
 */
export function checkFieldCount(schema: DescMessage, bytes: Uint8Array, format: "binary" | "json"): void {
  if (bytes.length <= limits.fieldsPerCall) return;
  const tally = { count: 0 };
  attempt(() => (format === "json" ? countJson(bytes, tally) : countBinary(schema, bytes, tally)));
  if (tally.count > limits.fieldsPerCall) throw overLimit("fields in the request", tally.count, "fieldsPerCall");
}

function countBinary(schema: DescMessage | undefined, bytes: Uint8Array, tally: { count: number }): void {
  const reader = new BinaryReader(bytes);
  while (reader.pos < reader.len && tally.count <= limits.fieldsPerCall) {
    const [number, wireType] = reader.tag();
    const field = schema?.fields.find((each) => each.number === number);
    tally.count += 1;
    if (wireType !== WireType.LengthDelimited) reader.skip(wireType, number);
    else if (field?.message) countBinary(field.message, reader.bytes(), tally);
    else if (field?.fieldKind === "list" && field.packed) tally.count += reader.bytes().length;
    else reader.bytes();
  }
}

const [quote, backslash, comma, brace, bracket] = Buffer.from('"\\,{[');

function countJson(bytes: Uint8Array, tally: { count: number }): void {
  let isInString = false;
  for (let at = 0; at < bytes.length && tally.count <= limits.fieldsPerCall; at++) {
    const byte = bytes[at];
    if (byte === quote) isInString = !isInString;
    else if (isInString) at += byte === backslash ? 1 : 0;
    else if (byte === comma || byte === brace || byte === bracket) tally.count += 1;
  }
}
