import { pipeline } from "node:stream";
import { getBOMEncoding } from "@exodus/bytes/encoding-lite.js";
import split from "split2";
import { limits } from "../../mailbox/limits.ts";
import { badInput, type Failure } from "../exit-code.ts";
import { nameOfSource, openSource } from "./source.ts";

export interface Line {
  /** From 1. */
  readonly number: number;
  readonly text: string;
  /** Whether the next line has already arrived. */
  readonly hasNext: boolean;
}

/** A carriage return at the end of a chunk waits, since a line feed may follow it. */
const lineEnd = /\r?\n|\r(?!$)/;
const maxLineLength = limits.callBytes;

export function badLine(file: string, line: number, problem: string): Failure {
  return badInput(`${nameOfSource(file)}, line ${line}: ${problem}`);
}

/** The lines of UTF-8 text, or of UTF-16 with a byte order mark. They end early when `signal` fires. */
export async function* readLines(file: string, signal?: AbortSignal): AsyncGenerator<Line> {
  const source = await openSource(file);
  let lineCount = 0;
  const lines = split(lineEnd, (text: string) => ({ number: ++lineCount, text }), { maxLength: maxLineLength });
  pipeline(source, decode, lines, () => {});
  const stop = (): void => void lines.destroy();
  signal?.addEventListener("abort", stop);
  try {
    for await (const { number, text } of lines) {
      if (text.includes("\uFFFD") || text.includes("\0")) {
        throw badLine(file, number, "it has bytes that are not UTF-8 text; save the file as UTF-8");
      }
      yield { number, text, hasNext: lines.readableLength > 0 };
    }
  } catch (error) {
    const isTooLong = error instanceof Error && error.message === "maximum buffer reached";
    if (isTooLong) throw badLine(file, lineCount + 1, `it is longer than ${maxLineLength} characters`);
    if (!signal?.aborted) throw error;
  } finally {
    signal?.removeEventListener("abort", stop);
    source.destroy();
  }
}

async function* decode(chunks: AsyncIterable<Buffer>): AsyncGenerator<string> {
  let decoder: TextDecoder | undefined;
  for await (const chunk of chunks) {
    decoder ??= new TextDecoder(getBOMEncoding(chunk) ?? "utf-8");
    yield decoder.decode(chunk, { stream: true });
  }
  if (decoder) yield decoder.decode();
}
