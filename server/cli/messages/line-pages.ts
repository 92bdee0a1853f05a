import type { NewMessage } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import { sizeOf } from "../../../sdk/new-message.ts";
import { asError } from "../../base/refusal.ts";
import { checkLabel, checkLimit, limits } from "../../mailbox/limits.ts";
import { badLine, readLines } from "../input/lines.ts";
import { harmless } from "../terminal/harmless.ts";
import type { LineFormat } from "./line-formats.ts";

export interface LineSource {
  readonly file: string;
  readonly toMessage: LineFormat;
}

export interface NumberedMessage {
  readonly line: number;
  /** Among the messages, so that blank lines do not count. */
  readonly position: number;
  readonly text: string;
  readonly message: NewMessage;
}

// Within what the SDK sends as one call, since only in one call does a failure hold back what follows it.
const maxPageMessages = 500;
const maxPageSize = limits.messageBytes / 2;

/** A page never waits for more input. What precedes a bad line is yielded before that is thrown. */
export async function* readPages(source: LineSource, signal?: AbortSignal): AsyncGenerator<NumberedMessage[]> {
  const page: NumberedMessage[] = [];
  let pageSize = 0;
  let position = 0;
  try {
    for await (const { number: line, text: untrimmed, hasNext } of readLines(source.file, signal)) {
      const text = untrimmed.trim();
      if (text) {
        const message = toCheckedMessage(source, line, text);
        const size = sizeOf(message);
        if (page.length > 0 && pageSize + size > maxPageSize) yield page.splice(0);
        pageSize = page.length === 0 ? size : pageSize + size;
        page.push({ line, position: ++position, text, message });
      }
      if (page.length === maxPageMessages || (page.length > 0 && !hasNext)) yield page.splice(0);
      if (signal?.aborted) return;
    }
  } catch (error) {
    if (page.length > 0) yield page;
    throw error;
  }
}

function toCheckedMessage({ file, toMessage }: LineSource, line: number, text: string): NewMessage {
  try {
    const message = toMessage(text);
    const { headers, tags, body, key, type, ref, group, record } = message;
    checkLimit("headers", Object.keys(headers).length, "headersPerMessage");
    checkLimit("tags", tags.length, "tagsPerMessage");
    checkLimit("bytes in the body", Buffer.byteLength(body.value ?? ""), "messageBytes");
    for (const [name, label] of Object.entries({ key, type, ref, group, record })) checkLabel(name, label);
    return message;
  } catch (error) {
    throw badLine(file, line, harmless(asError(error).message));
  }
}
