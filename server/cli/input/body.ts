import { isUtf8 } from "node:buffer";
import type { Command } from "commander";
import { limits } from "../../mailbox/limits.ts";
import { badInput } from "../exit-code.ts";
import { nameOfSource, openSource, standardInput } from "./source.ts";

export interface BodyFlags {
  readonly file?: string;
  readonly binary?: boolean;
}

export function withBodyFlags(command: Command): Command {
  return command
    .argument("[body]", "the body, as text (default: --file, or standard input)")
    .option("-f, --file <file>", "read the body from this file, byte for byte")
    .option("--binary", "send the body as bytes, even if it is text");
}

/** Tells the topic from the body. Where flags name the mailbox, the one argument is the body. */
export function toOperands(
  [first, second]: readonly (string | undefined)[],
  hasMailboxFlag: boolean,
): { topic?: string; body?: string } {
  if (!hasMailboxFlag) return { topic: first, body: second };
  if (second !== undefined) throw badInput("Name either a topic or the flag that stands for one, not both.");
  return { body: first };
}

export async function readBody(argument: string | undefined, flags: BodyFlags): Promise<string | Uint8Array> {
  if (argument !== undefined && flags.file) throw badInput("Give either a body or --file, not both.");
  if (argument !== undefined && argument !== standardInput) return toBody(Buffer.from(argument), flags);
  if (!argument && !flags.file && process.stdin.isTTY) {
    throw badInput("Give the body as an argument, with --file, or on standard input.");
  }
  const file = flags.file ?? standardInput;
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of await openSource(file)) {
    chunks.push(chunk);
    size += chunk.length;
    if (size > limits.messageBytes) {
      throw badInput(`${nameOfSource(file)} has more than the ${limits.messageBytes} bytes that a message can hold`);
    }
  }
  return toBody(Buffer.concat(chunks), flags);
}

/** Text if it is text, and the same bytes either way. */
export function toBody(bytes: Buffer, { binary }: BodyFlags): string | Uint8Array {
  return binary || !isUtf8(bytes) || bytes.includes(0) ? bytes : bytes.toString();
}
