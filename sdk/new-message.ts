import { type Body, checkText, toWireContent } from "./content.ts";
import { type Duration, duration } from "./duration.ts";
import type { NewMessage } from "./gen/messagebox/v1/message_pb.ts";

export interface PostOptions {
  /** At most 10. */
  headers?: Readonly<Record<string, string>>;
  /** Makes your own repeats of this post safe, as after a crash. The SDK's retries are safe without it. */
  key?: string;
  type?: string;
  tags?: readonly string[];
  /** Your business reference, such as `order:4711`, by which messages can be listed. */
  ref?: string;
  delay?: Duration;
  /** Shortens the mailbox's lifetime. */
  lifetime?: Duration;
  /** Stores the message already held under this label. */
  owner?: string;
  /** The endpoint that holds it under `owner`. Default: the caller. */
  ownerEndpoint?: string;
}

export interface Posted {
  readonly id: string;
  /** Your `key` was known, so `id` is the first post's. */
  readonly duplicate: boolean;
}

export function toNewMessage(topic: string, body: Body, options: PostOptions): NewMessage {
  const { key = "", type = "", tags = [], ref = "", owner = "", ownerEndpoint = "" } = options;
  const content = toWireContent(body, options.headers);
  return {
    $typeName: "messagebox.v1.NewMessage",
    topic: checkText("topic", topic),
    headers: content.headers,
    body: content.body,
    key: checkText("key", key),
    type: checkText("type", type),
    tags: tags.map((tag) => checkText("a tag", tag)),
    ref: checkText("ref", ref),
    delay: duration(options.delay),
    lifetime: duration(options.lifetime),
    owner: checkText("owner", owner),
    ownerEndpoint: checkText("ownerEndpoint", ownerEndpoint),
  };
}

/** In characters and bytes, which is near enough for forming batches. */
export function sizeOf({ topic, headers, body, key, type, tags, ref, owner, ownerEndpoint }: NewMessage): number {
  let size =
    (body.value?.length ?? 0) +
    topic.length +
    key.length +
    type.length +
    ref.length +
    owner.length +
    ownerEndpoint.length;
  for (const name in headers) size += name.length + (headers[name]?.length ?? 0) + 1;
  for (const tag of tags) size += tag.length + 1;
  return size;
}
