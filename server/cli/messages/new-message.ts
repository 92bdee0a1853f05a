import { durationMs } from "@bufbuild/protobuf/wkt";
import type { NewMessage } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import type { Messagebox, Posted, PostOptions } from "../../../sdk/node.ts";
import type { FieldFlags } from "../fields/field-flags.ts";

/** What posts and requests have in common. */
export const labelFlags: FieldFlags = {
  headers: "a header",
  type: "what kind of message it is",
  tags: "a tag",
  ref: { help: "your own reference, such as order:4711, by which it can be found", value: "text" },
  group: "the group whose order an ordered mailbox keeps",
  record: "what it is about; a coalescing mailbox keeps one waiting message for each",
  key: { help: "makes it safe to repeat: the same key stores nothing new", value: "text" },
  delay: "how long until it is ready",
};

export function goesToFeeds({ to, toSites, publish }: NewMessage): boolean {
  return to.length > 0 || toSites.length > 0 || publish;
}

export function toPostOptions({ delay, lifetime, traceparent, tracestate, ...labels }: NewMessage): PostOptions {
  return {
    ...labels,
    trace: { traceparent, tracestate },
    delay: delay && durationMs(delay),
    lifetime: lifetime && durationMs(lifetime),
  };
}

export function postMessage(box: Messagebox, message: NewMessage): Promise<Posted> {
  const { topic, to, toSites: sites, publish, body } = message;
  return box.post(topic || { to, sites, publish }, body.value, toPostOptions(message));
}

export function withBody(message: NewMessage, value: string | Uint8Array): NewMessage {
  return { ...message, body: typeof value === "string" ? { case: "text", value } : { case: "data", value } };
}
