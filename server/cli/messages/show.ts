import { isUtf8 } from "node:buffer";
import { base64Encode } from "@bufbuild/protobuf/wire";
import type { Content, Delivery } from "../../../sdk/node.ts";
import { describeTime } from "../fields/words.ts";
import { harmless, harmlessLines } from "../terminal/harmless.ts";
import { toJsonLine } from "../terminal/output.ts";

export interface ShowFlags {
  readonly json?: boolean;
  readonly raw?: boolean;
}

/** Every form holds the whole body, since the message may be acked once it is written. */
export function showDelivery(delivery: Delivery, flags: ShowFlags, receipt = ""): string | Uint8Array {
  if (flags.json) return toJsonLine(toJsonDelivery(delivery, receipt));
  if (!flags.raw) return describeDelivery(delivery, receipt);
  return process.stdout.isTTY ? showBody(delivery) : Buffer.concat([delivery.bytes(), Buffer.from("\n")]);
}

/** The exact bytes, unless they go to a terminal. */
export function showBody(content: Content): string | Uint8Array {
  return process.stdout.isTTY ? `${describeBody(content.body)}\n` : content.bytes();
}

export function describeBody(body: string | Uint8Array = ""): string {
  if (typeof body !== "string" && !isUtf8(body)) return `(Base64) ${base64Encode(body)}`;
  return harmlessLines(Buffer.from(body).toString()).replace(/\r?\n$/, "");
}

/** Indented, so that no body can pass for the next message's first line. */
export function indented(text: string): string {
  return text.replace(/^/gm, "  ");
}

export function toJsonContent({ headers, body }: Content): object {
  return { headers, ...(body instanceof Uint8Array ? { data: base64Encode(body) } : { text: body }) };
}

function toJsonDelivery(delivery: Delivery, receipt: string): object {
  const { id, topic, feed, sender, site, postTime, createTime, publicationId, isRequest: request } = delivery;
  const fields = {
    id,
    topic,
    feed,
    sender,
    site,
    postTime,
    createTime,
    publicationId,
    request,
    attempt: delivery.attempt,
    ...delivery.trace,
  };
  const present = Object.entries({ ...fields, ...labelsOf(delivery), receipt }).filter(([, value]) => isPresent(value));
  return { ...Object.fromEntries(present), ...toJsonContent(delivery) };
}

function describeDelivery(delivery: Delivery, receipt: string): string {
  const { id, topic, feed, sender, postTime, attempt, headers, body } = delivery;
  const labels = Object.entries({ ...labelsOf(delivery), attempt: attempt > 1 && attempt, receipt });
  const heading = [
    describeTime(postTime.toISOString()),
    topic || `feed ${feed}`,
    `from ${sender}`,
    id,
    ...labels.filter(([, value]) => isPresent(value)).map(([name, value]) => `${name}=${value}`),
  ];
  const headerLines = Object.entries(headers).map(([name, value]) => harmless(`${name}: ${value}`));
  return `${harmless(heading.join("  "))}\n${indented([...headerLines, describeBody(body)].join("\n"))}\n`;
}

function labelsOf({ type, tags, ref, group, record }: Delivery): object {
  return { type, tags, ref, group, record };
}

function isPresent(value: unknown): boolean {
  return Array.isArray(value) ? value.length > 0 : Boolean(value);
}
