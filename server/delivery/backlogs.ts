import { type Backlog, countBacklogs } from "../store/segment-counts.ts";
import type { Writing } from "./segment-editor.ts";
import { sweep } from "./sweep.ts";

/** Sweeps first, so that nothing expired is counted as waiting. */
export async function backlogsOf(
  parts: Writing,
  account: string,
  mailboxIds: readonly string[],
): Promise<(mailboxId: string) => Backlog> {
  await sweep(parts, { account, mailboxIds });
  return countBacklogs(parts.database, account, mailboxIds);
}
