import { fstatSync, writeFileSync } from "node:fs";
import { asError } from "../../base/refusal.ts";
import { Failure } from "../exit-code.ts";
import { harmless, harmlessLines } from "./harmless.ts";

// After a plain stat of a pipe Node stops following symlinks, and modules that pnpm has linked then load empty.
const isFile = fstatSync(process.stdout.fd, { bigint: true }).isFile();

// Each write hears of its own failure.
process.stdout.on("error", () => {});

/** Resolves once the operating system has taken all of it. */
export async function write(output: string | Uint8Array): Promise<void> {
  try {
    // Node's own stream for a file takes a short write, as on a full disk, for a whole one.
    if (isFile) return writeFileSync(process.stdout.fd, output);
    await new Promise<void>((resolve, reject) => {
      process.stdout.write(output, (error) => (error ? reject(error) : resolve()));
    });
  } catch (error) {
    const isClosed = ["EPIPE", "ECONNRESET"].includes((error as NodeJS.ErrnoException).code ?? "");
    throw new Failure(isClosed ? "outputClosed" : "refused", `cannot write the output: ${asError(error).message}`);
  }
}

export function print(text: string): Promise<void> {
  return write(`${harmlessLines(text)}\n`);
}

export function toJsonLine(value: unknown): string {
  return `${harmless(JSON.stringify(value))}\n`;
}

export function printJson(values: readonly unknown[]): Promise<void> {
  return write(values.map(toJsonLine).join(""));
}

/** For people, on standard error, where it does not mix with the result. */
export function note(text: string): void {
  console.error(harmlessLines(text));
}
