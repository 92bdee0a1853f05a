import { once } from "node:events";
import { createInterface } from "node:readline/promises";
import { Option } from "commander";
import { badInput, Failure } from "../exit-code.ts";
import { harmless } from "./harmless.ts";

export function yesFlag(): Option {
  return new Option("-y, --yes", "do not ask for confirmation");
}

/** Returns only if the user agrees to what `consequence` says, as in "deletes the topic". */
export async function confirm(consequence: string, { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY) throw badInput(`This ${consequence}. Confirm it with --yes.`);
  const prompt = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await Promise.race([
    prompt.question(`This ${harmless(consequence)}. Go on? [y/N] `).catch(() => ""),
    once(prompt, "close").then(() => ""),
  ]);
  prompt.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Failure("refused", "Nothing was changed.");
}
