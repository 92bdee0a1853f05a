import { createHash, randomUUID } from "node:crypto";
import { stat } from "node:fs/promises";
import type { JsonObject } from "@bufbuild/protobuf";
import { quote } from "shell-quote";
import type { Messagebox, Posted } from "../../../sdk/node.ts";
import { asError } from "../../base/refusal.ts";
import { exitCauseOf, Failure } from "../exit-code.ts";
import { nameOfSource, standardInput } from "../input/source.ts";
import { interruption } from "../stop-signal.ts";
import { counted } from "../terminal/counted.ts";
import { harmless } from "../terminal/harmless.ts";
import { print, printJson } from "../terminal/output.ts";
import { type Report, withProgress } from "../terminal/progress.ts";
import { type LineSource, type NumberedMessage, readPages } from "./line-pages.ts";
import { postMessage } from "./new-message.ts";

export interface LinesJob extends LineSource {
  /** With a message's position, the key of each one that has none. */
  readonly runKey: string | undefined;
  /** The fields that the command line gives. */
  readonly shared: JsonObject;
  readonly json: boolean | undefined;
}

interface Tally {
  stored: number;
  duplicates: number;
}

const maxListedRefusals = 10;

/** Posts in order, a page at a time, and stops after the first page in which anything fails. */
export async function postLines(box: Messagebox, job: LinesJob): Promise<void> {
  const isRereadable = job.file !== standardInput && (await stat(job.file).catch(() => undefined))?.isFile();
  const digest = isRereadable ? await withProgress("Checking", (report) => checkFile(job, report)) : undefined;
  const runKey = job.runKey ?? digest ?? randomUUID();
  const tally: Tally = { stored: 0, duplicates: 0 };
  const signal = interruption();
  try {
    await withProgress("Posting", async (report) => {
      for await (const page of readPages(job, signal)) {
        await postPage(box, job, page, runKey, tally);
        report(`Posting: ${counted(tally.stored + tally.duplicates, "message")}`);
      }
    });
    if (signal.aborted) throw new Failure("interrupted", "Interrupted.");
  } catch (error) {
    const cause = exitCauseOf(error);
    // Where the server could not be reached, a page may be stored without our knowing.
    if (tally.stored + tally.duplicates === 0 && cause !== "tryLater") throw error;
    throw new Failure(
      // A closed output ends a command silently, but here work is left.
      cause === "outputClosed" ? "refused" : cause,
      `${asError(error).message}\n${summaryOf(tally)} To post only the rest, keep each message in its place ` +
        `and run this again with --key ${quote([runKey])}`,
    );
  }
  const hint = tally.duplicates > 0 && !job.runKey ? " To post the same lines anew, give a new --key." : "";
  if (!job.json) await print(summaryOf(tally) + hint);
}

/** Finds a bad line before anything is posted. The digest is the same for a rerun, which then stores nothing twice. */
async function checkFile(job: LinesJob, report: Report): Promise<string> {
  const digest = createHash("sha256").update(JSON.stringify(Object.entries(job.shared).sort()));
  let count = 0;
  for await (const page of readPages(job)) {
    for (const { text } of page) digest.update(`\n${text}`);
    count += page.length;
    report(`Checking: ${counted(count, "message")}`);
  }
  return digest.digest("hex").slice(0, 24);
}

async function postPage(
  box: Messagebox,
  job: LinesJob,
  page: readonly NumberedMessage[],
  runKey: string,
  tally: Tally,
): Promise<void> {
  const posted: ({ line: number } & Posted)[] = [];
  const refused: { line: number; error: unknown }[] = [];
  await Promise.all(
    page.map(({ line, position, message }) =>
      postMessage(box, { ...message, key: message.key || `${runKey}:${position}` }).then(
        (result) => posted.push({ line, ...result }),
        (error: unknown) => refused.push({ line, error }),
      ),
    ),
  );
  for (const { duplicate } of posted) tally[duplicate ? "duplicates" : "stored"] += 1;
  if (job.json) await printJson(posted);
  if (refused.length === 0) return;

  const problems = refused
    .slice(0, maxListedRefusals)
    .map(({ line, error }) => harmless(`${nameOfSource(job.file)}, line ${line}: ${asError(error).message}`));
  if (refused.length > problems.length) problems.push(`and ${counted(refused.length - problems.length, "more line")}`);
  throw new Failure(exitCauseOf(refused[0]?.error), problems.join("\n"));
}

function summaryOf({ stored, duplicates }: Tally): string {
  const skipped = duplicates > 0 ? `, and skipped ${counted(duplicates, "message")} stored before` : "";
  return `Posted ${counted(stored, "message")}${skipped}.`;
}
