import { type Batcher, batch } from "../base/batch.ts";
import { groupBy } from "../base/group-by.ts";
import type { Caller } from "../directory/account.ts";
import { isNoticeTopic } from "../directory/mailboxes.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import type { Losses } from "../store/alert-document.ts";
import { addLosses, findUntold, takeUntold } from "../store/alert-queries.ts";
import type { Writing } from "./segment-editor.ts";
import { sweep } from "./sweep.ts";

/** Counts the messages that expire or die, for the account's notices and for a device that returns. */
export class LossCounter {
  readonly #parts: Writing;
  readonly #unsaved: Batcher<Losses & { mailbox: Mailbox }, void> = batch({
    maxItems: 1000,
    run: (counts) => addLosses(this.#parts.database, counts, this.#parts.clock.now()).then(() => []),
  });
  readonly #questions: Batcher<Caller, boolean> = batch({
    maxItems: 1000,
    run: (callers) => this.#findUntold(callers),
  });

  constructor(parts: Writing) {
    this.#parts = parts;
  }

  count(mailbox: Mailbox, { expired, died }: Losses): void {
    // Notices about notices would never end.
    if (expired + died === 0 || isNoticeTopic(mailbox)) return;
    this.#unsaved
      .add({ mailbox, expired, died })
      .catch((err: unknown) => this.#parts.log.warn({ err }, "counting losses failed"));
  }

  saved(): Promise<void> {
    return this.#unsaved.flushed();
  }

  /** Whether messages have expired in the caller's feed since it was last told. */
  hasUntold(caller: Caller): Promise<boolean> {
    return this.#questions.add(caller);
  }

  /** How many. The next answer starts from zero. */
  tell({ identity }: Caller): Promise<number> {
    return takeUntold(this.#parts.database, identity._id);
  }

  async #findUntold(callers: Caller[]): Promise<boolean[]> {
    const idsOf = (some: Caller[]): string[] => some.map(({ identity }) => identity._id);
    for (const [account, group] of groupBy(callers, (caller) => caller.account.id)) {
      await sweep(this.#parts, { account, mailboxIds: idsOf(group) });
    }
    // A write of another sweep can show in the database before this server has counted it.
    await this.#parts.editor.flushed();
    await this.saved();
    const untold = new Set(await findUntold(this.#parts.database, idsOf(callers)));
    return idsOf(callers).map((id) => untold.has(id));
  }
}
