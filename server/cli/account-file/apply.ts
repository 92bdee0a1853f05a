import type { JsonObject } from "@bufbuild/protobuf";
import { pMapIterable } from "p-map";
import type { Messagebox } from "../../../sdk/node.ts";
import { asError, quote } from "../../base/refusal.ts";
import { exitCauseOf, Failure } from "../exit-code.ts";
import { interruption } from "../stop-signal.ts";
import { confirm } from "../terminal/confirm.ts";
import { counted } from "../terminal/counted.ts";
import { harmless } from "../terminal/harmless.ts";
import { note, print, printJson } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { checkOutcome } from "./check-outcome.ts";
import { callsAtOnce, readLiveAccount, readSubscriptions } from "./live-account.ts";
import { readEndpointsFor } from "./live-endpoints.ts";
import { type Change, plan } from "./plan.ts";
import { readWanted } from "./read-file.ts";
import { sections } from "./sections.ts";
import { steps } from "./steps.ts";
import { readYamlFile } from "./yaml-file.ts";

export interface ApplyFlags {
  readonly dryRun?: boolean;
  readonly prune?: boolean;
  readonly yes?: boolean;
  readonly json?: boolean;
}

const signs = { create: "+", update: "~", delete: "-" };
const maxNamed = 10;

export async function apply(box: Messagebox, fileName: string, flags: ApplyFlags): Promise<void> {
  const file = await readYamlFile(fileName);
  const { changes, kept } = await withProgress("Comparing", async () => {
    const live = await readLiveAccount(box);
    const wanted = readWanted(file, String(live.server.site));
    await readEndpointsFor(box, live, wanted);
    await readSubscriptions(box, live, wanted.contents.subscriptions.keys());
    const all = plan(live, wanted);
    const changes = flags.prune ? all : all.filter((change) => !isDeletion(change));
    const problems = checkOutcome(live, wanted, changes);
    if (problems.length > 0) throw file.failure(problems);
    return { changes, kept: flags.prune ? [] : all.filter(isDeletion) };
  });

  if (flags.dryRun) {
    for (const change of changes) await report(change, {}, flags);
  } else {
    const deletions = changes.filter(isDeletion);
    const messages = deletions.some(({ section }) => section === "topics") ? ", with the topics' messages" : "";
    if (deletions.length > 0) await confirm(`deletes ${listOf(deletions)}${messages}`, flags);
    await carryOut(box, changes, flags);
  }
  if (kept.length > 0) note(`Not in the file, and kept without --prune: ${listOf(kept)}.`);
  const summary = flags.dryRun
    ? `${counted(changes.length, "change")} to make.`
    : `Made ${counted(changes.length, "change")}.`;
  if (!flags.json) await print(changes.length > 0 ? summary : "Nothing to change.");
}

/** After a failure or Ctrl-C it starts nothing more, but reports what is under way, so that no key goes unseen. */
async function carryOut(box: Messagebox, changes: readonly Change[], flags: ApplyFlags): Promise<void> {
  const signal = interruption();
  let failure: Failure | undefined;
  let done = 0;
  await withProgress("Applying", async (showStatus) => {
    for (const { section, actions, run, isFollowUp } of steps) {
      async function attempt(change: Change): Promise<[Change, JsonObject?]> {
        if (signal.aborted) failure ??= new Failure("interrupted", "Interrupted.");
        try {
          return failure ? [change] : [change, await run(box, change)];
        } catch (error) {
          failure ??= new Failure(exitCauseOf(error), `${titleOf(change)}: ${asError(error).message}`);
          return [change];
        }
      }
      const own = changes.filter((change) => change.section === section && actions.includes(change.action));
      for await (const [change, reply] of pMapIterable(own, attempt, { concurrency: callsAtOnce })) {
        if (!reply || isFollowUp) continue;
        await report(change, reply, flags).catch((error: unknown) => {
          failure ??= new Failure("refused", asError(error).message);
          if (reply.key || reply.secret) note(`The key or secret of ${titleOf(change)} could not be shown; rotate it.`);
        });
        showStatus(`Applying: ${++done} of ${changes.length}`);
      }
    }
  });
  if (!failure) return;
  const advice = `Made ${done} of ${counted(changes.length, "change")}. Apply the file again for the rest.`;
  throw new Failure(failure.exitCause, `${failure.message}\n${advice}`);
}

function report(change: Change, { key, secret }: JsonObject, { json }: ApplyFlags): Promise<void> {
  const { action, section, name, differences } = change;
  if (json) return printJson([{ action, section, name, differences, key, secret }]);
  const details = differences.map(({ path, from, to }) =>
    action === "create" ? `${path}: ${to || "none"}` : `${path}: ${from || "none"} -> ${to || "none"}`,
  );
  if (key || secret) details.push(`${key ? "key" : "secret"}, shown only now: ${key ?? secret}`);
  return print([`${signs[action]} ${titleOf(change)}`, ...details.map((line) => `    ${harmless(line)}`)].join("\n"));
}

function isDeletion({ action }: Change): boolean {
  return action === "delete";
}

function titleOf({ section, name }: Change): string {
  return name ? `${sections[section].noun} ${quote(name)}` : sections[section].noun;
}

function listOf(changes: readonly Change[]): string {
  const more = changes.length > maxNamed ? ` and ${changes.length - maxNamed} more` : "";
  return changes.slice(0, maxNamed).map(titleOf).join(", ") + more;
}
