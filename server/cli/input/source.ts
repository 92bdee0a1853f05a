import { open } from "node:fs/promises";
import type { Readable } from "node:stream";
import { asError } from "../../base/refusal.ts";
import { badInput } from "../exit-code.ts";

export const standardInput = "-";

export function nameOfSource(file: string): string {
  return file === standardInput ? "standard input" : file;
}

export async function openSource(file: string): Promise<Readable> {
  if (file === standardInput) return process.stdin;
  const handle = await open(file).catch((error: unknown) => {
    throw badInput(`cannot read ${file}: ${asError(error).message}`);
  });
  if (!(await handle.stat()).isDirectory()) return handle.createReadStream({ highWaterMark: 256 * 1024 });
  await handle.close();
  throw badInput(`${file} is a folder, not a file`);
}
