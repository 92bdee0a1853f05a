import { groupBy } from "../base/group-by.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type DueScope, findDue } from "../store/segment-reads.ts";
import type { Writing } from "./segment-editor.ts";

const segmentsPerPass = 200;

/**
 * Stores what time has done: ended delays and leases, expiry, bodies whose history is over. Safe on
 * every server at once. Calls that count or search by stored state sweep their own scope first.
 */
export async function sweep(
  { database, clock, directory, editor }: Writing,
  scope?: DueScope,
  stopped?: AbortSignal,
): Promise<void> {
  const now = clock.now();
  while (!stopped?.aborted) {
    const due = await findDue(database, now, segmentsPerPass, scope);
    let swept = 0;
    await Promise.all(
      [...groupBy(due, ({ segment }) => mailboxIdOf(segment.id))].map(async ([mailboxId, states]) => {
        const { account } = states[0];
        const mailbox = await findMailbox(directory, account, mailboxId);
        // Either deleted or not announced yet. Finishing the change tells which, and acts on it.
        if (!mailbox) return directory.finish({ kind: "topic", account, id: mailboxId });
        swept += states.length;
        for (const state of states) editor.learn(state);
        await Promise.all(states.map(({ segment }) => editor.refresh(mailbox, segment.id)));
      }),
    );
    if (due.length < segmentsPerPass || swept === 0) return;
  }
}
