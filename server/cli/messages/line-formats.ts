import { fromJson, type JsonObject } from "@bufbuild/protobuf";
import { MessageSchema, type NewMessage, NewMessageSchema } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import { asError } from "../../base/refusal.ts";
import { entriesOf, FieldError, readMessage } from "../fields/read.ts";
import { goesToFeeds, withBody } from "./new-message.ts";

/** Throws if the line is not what its format asks for. */
export type LineFormat = (line: string) => NewMessage;

const destinationFields = ["topic", "to", "toSites", "publish"];
/** The SDK sets these by itself. */
const sdkFields = ["queuedFor", "firstTryTime", "alike"];
const lineFields = NewMessageSchema.fields.filter(({ jsonName }) => !sdkFields.includes(jsonName));
/** What `poll --json` adds to a message, so that its output can be posted again. */
const deliveryFields = new Set([
  ...Object.keys(MessageSchema.field).filter((name) => !(name in NewMessageSchema.field)),
  "attempt",
  "receipt",
]);

/** The line is sent as it was written, so that no number loses a digit. */
export function bodyPerLine(shared: JsonObject): LineFormat {
  const template = fromJson(NewMessageSchema, shared);
  return (line) => {
    parseJson(line);
    return withBody(template, line);
  };
}

/** What the command line gives replaces what the line has. */
export function messagePerLine(shared: JsonObject): LineFormat {
  const hasDestination = destinationFields.some((name) => name in shared);
  return (line) => {
    const own = readFields(parseJson(line));
    if (hasDestination) for (const name of destinationFields) delete own[name];
    const headers = { ...(own.headers as JsonObject), ...(shared.headers as JsonObject) };
    const message = fromJson(NewMessageSchema, { ...own, ...shared, headers });
    if (Boolean(message.topic) === goesToFeeds(message)) {
      throw new Error('it must have either a "topic", or any of "to", "toSites" and "publish"');
    }
    return message;
  };
}

function readFields(typed: unknown): JsonObject {
  try {
    const entries = entriesOf(typed, []).filter(([name]) => !deliveryFields.has(name));
    return readMessage(NewMessageSchema, Object.fromEntries(entries), [], lineFields);
  } catch (error) {
    if (!(error instanceof FieldError)) throw error;
    throw new Error(error.path.length > 0 ? `${error.path.join(".")}: ${error.message}` : `it ${error.message}`);
  }
}

function parseJson(line: string): unknown {
  try {
    return JSON.parse(line);
  } catch (error) {
    throw new Error(`it is not one whole JSON value, as each line must be (${asError(error).message})`);
  }
}
