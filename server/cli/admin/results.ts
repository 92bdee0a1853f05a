import type { MessageboxError } from "../../../sdk/node.ts";
import { exitCauseOf, Failure } from "../exit-code.ts";
import { counted } from "../terminal/counted.ts";
import { print, printJson } from "../terminal/output.ts";
import { formatTable } from "../terminal/table.ts";

export interface ItemOutcome {
  /** The id, receipt or name that was given. */
  readonly item: string;
  readonly receipt?: string;
  readonly error?: MessageboxError;
}

/** Prints how each item of a batch went, and fails if any was refused. */
export async function printResults(outcomes: readonly ItemOutcome[], { json }: { json?: boolean }): Promise<void> {
  if (json) {
    const toJson = ({ error, ...rest }: ItemOutcome) => ({
      ...rest,
      error: error && { reason: error.reason, message: error.message },
    });
    await printJson(outcomes.map(toJson));
  } else {
    await print(
      formatTable(outcomes.map(({ item, receipt = "", error }) => [item, error?.message ?? "done", receipt])),
    );
  }
  const errors = outcomes.flatMap(({ error }) => error ?? []);
  if (errors.length === 0) return;
  throw new Failure(exitCauseOf(errors[0]), `${errors.length} of ${counted(outcomes.length, "item")} failed.`);
}
