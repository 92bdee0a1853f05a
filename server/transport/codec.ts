import { type DescMessage, fromBinary, fromJsonString, type Message, toBinary, toJsonString } from "@bufbuild/protobuf";
import { attempt, invalid } from "../base/refusal.ts";
import { checkFieldCount } from "./field-count.ts";

export type Format = "binary" | "json";

// Fatal, or each bad byte would become a replacement mark, and the damaged text would be stored.
const utf8 = new TextDecoder("utf-8", { fatal: true });

export function decode(schema: DescMessage, bytes: Uint8Array, format: Format): Message {
  checkFieldCount(schema, bytes, format);
  const json = format === "json" ? attempt(() => utf8.decode(bytes)) : undefined;
  if (json instanceof Error) throw invalid("the JSON is not UTF-8; save or send it as UTF-8");
  const request = attempt(() =>
    json === undefined
      ? fromBinary(schema, bytes, { readUnknownFields: false })
      : // A misspelt field must fail, or its value would be lost without a word.
        fromJsonString(schema, json, { ignoreUnknownFields: false }),
  );
  if (request instanceof Error) throw invalid(`the request is not a valid ${schema.name}: ${request.message}`);
  return request;
}

export function encode(schema: DescMessage, reply: Message, format: Format): Buffer {
  if (format === "json") return Buffer.from(toJsonString(schema, reply));
  const { buffer, byteOffset, byteLength } = toBinary(schema, reply);
  return Buffer.from(buffer, byteOffset, byteLength);
}
