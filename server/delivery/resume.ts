import { randomId } from "../base/random-id.ts";
import { mailboxIdOf } from "../mailbox/ids.ts";
import { type Resumption, resumableRuns, resumeBy } from "../mailbox/lease-rules.ts";
import { advance } from "../mailbox/time-rules.ts";
import type { Versioned } from "../store/segment-document.ts";
import { readStates } from "../store/segment-reads.ts";
import { type Search, searchSegments } from "../store/segment-search.ts";
import type { Reader } from "./reader.ts";
import type { Writing } from "./segment-editor.ts";
import { allot } from "./share.ts";
import { takeShares } from "./take-shares.ts";

/** Gives a reader its live leases again. When it is full, `waitForRoom` says whether to go on. */
export async function resume(
  parts: Writing,
  reader: Reader,
  resumption: Resumption,
  waitForRoom: () => Promise<boolean>,
): Promise<void> {
  const { holder } = reader.options;
  const callId = randomId();
  const choose = resumableRuns(holder, resumption, callId);
  const search: Search = {
    account: reader.caller.account.id,
    mailboxIds: [...reader.mailboxes.keys()],
    lookup: resumption.takesOver ? { by: "holder", endpointId: holder.endpointId } : { by: "reader", holder },
  };

  for await (const page of searchSegments(parts.database, search)) {
    let states: readonly Versioned[] = page;
    for (;;) {
      const now = parts.clock.now();
      const candidates = states.flatMap(({ segment }) => {
        const mailbox = reader.mailboxes.get(mailboxIdOf(segment.id));
        return mailbox ? { mailbox, segment: advance(segment, { now, settings: mailbox.settings }) } : [];
      });
      const { shares, hasLeftover } = allot(candidates, choose, now, [reader].values(), { turns: false });
      await takeShares(parts, shares, choose, () => resumeBy(holder, callId));
      if (!hasLeftover) break;
      if (!(await waitForRoom())) return;
      states = await readStates(
        parts.database,
        page.map(({ segment }) => segment.id),
        "committed",
      );
    }
  }
}
