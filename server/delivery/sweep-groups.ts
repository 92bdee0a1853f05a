import { findMailbox } from "../directory/mailbox-lookup.ts";
import { clearFlags, findFlagged } from "../store/group-queries.ts";
import type { Engine } from "./parts.ts";

const flagsPerPass = 1000;

/**
 * Tends the groups of flagged segments, and clears the flags. Their writers have nearly always done the
 * tending; this is for those that died first.
 */
export async function sweepGroups({ database, directory, groups }: Engine, stopped: AbortSignal): Promise<void> {
  while (!stopped.aborted) {
    const flagged = await findFlagged(database, flagsPerPass);
    const isDone = await Promise.all(
      flagged.map(async ({ account, mailbox: mailboxId, group }) => {
        const mailbox = await findMailbox(directory, account, mailboxId);
        return !mailbox || !group || groups.tend(mailbox, group);
      }),
    );
    const done = flagged.filter((_, position) => isDone[position]);
    await clearFlags(database, done);
    if (flagged.length < flagsPerPass || done.length === 0) return;
  }
}
