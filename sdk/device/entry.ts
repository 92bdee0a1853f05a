import { type DescMessage, fromBinary, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { base64Decode, base64Encode } from "@bufbuild/protobuf/wire";
import type { Reason } from "../error.ts";
import type { Moment } from "./server-clock.ts";
import { parse } from "./store.ts";

/** A stored entry. Its content is protobuf, which later releases read whatever fields they add. */
export interface Entry {
  /** A `NewMessage`, in Base64. */
  readonly post?: string;
  /** A `RespondRequest`, in Base64. Without an answer it is an ack. */
  readonly answer?: string;
  readonly made?: Moment;
  /** Whether the post's key is the app's own, so that a duplicate is worth reporting. */
  readonly hasOwnKey?: boolean;
  /** By the server's clock, for a post that was parked while an earlier try was in doubt. */
  readonly firstTry?: number;
  /** Why it is parked. */
  readonly refusal?: { readonly reason: Reason; readonly message: string };
  /** The stored text, if it could not be understood. */
  readonly damaged?: string;
}

export function toEntry(text: string): Entry {
  const entry = parse<Entry>(text);
  return entry && typeof entry === "object" ? entry : { damaged: text };
}

export function encode<Schema extends DescMessage>(schema: Schema, message: MessageShape<Schema>): string {
  return base64Encode(toBinary(schema, message));
}

/** Undefined if it is missing or damaged. */
export function decode<Schema extends DescMessage>(
  schema: Schema,
  text: string | undefined,
): MessageShape<Schema> | undefined {
  try {
    return text ? fromBinary(schema, base64Decode(text)) : undefined;
  } catch {
    return undefined;
  }
}
