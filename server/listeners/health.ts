import { minute, second } from "../base/clock.ts";
import type { Engine } from "../delivery/parts.ts";
import { postNotice } from "../delivery/post-notice.ts";
import { findMailbox } from "../directory/mailbox-lookup.ts";
import { cutShort } from "../mailbox/limits.ts";
import { patchRow } from "../store/directory-queries.ts";
import type { ListenerRecord, Outage } from "../store/listener-record.ts";

const minBackoffMs = second;
const maxBackoffMs = 5 * minute;
/** A shorter outage, such as a restart, raises no notice. */
const noticeAfterMs = minute;
const saveSuccessEveryMs = 5 * second;

/** Whether a listener is down, and until when it is left alone. It is stored, so that any server can go on from it. */
export class Health {
  readonly #engine: Engine;
  readonly #listener: ListenerRecord;
  #outage: Outage | null;
  #successSavedAt = -Infinity;

  constructor(engine: Engine, listener: ListenerRecord) {
    this.#engine = engine;
    this.#listener = listener;
    this.#outage = listener.outage;
  }

  get retryAt(): number {
    return this.#outage?.retryAt ?? 0;
  }

  async failed(error: string, retryAfterMs: number): Promise<void> {
    const { clock, log } = this.#engine;
    const now = clock.now();
    const { since = now, failures = 0, isReported = false } = this.#outage ?? {};
    const backoffMs = Math.min(minBackoffMs * 2 ** Math.min(failures, 30), maxBackoffMs) * (0.75 + Math.random() / 4);
    const retryAt = now + Math.ceil(Math.max(backoffMs, retryAfterMs));
    const message = cutShort(error);
    if (failures === 0) log.warn({ listener: this.#listener.name, error: message }, "a listener is down");
    this.#outage = { since, failures: failures + 1, retryAt, isReported };
    if (!isReported && retryAt - since >= noticeAfterMs) {
      await this.#notify("listener_down", since, { error: message });
      this.#outage.isReported = true;
    }
    await this.#save({ outage: this.#outage, lastError: { message, at: now } });
  }

  async succeeded(): Promise<void> {
    const { clock, log } = this.#engine;
    const [now, ended] = [clock.now(), this.#outage];
    if (!ended && now < this.#successSavedAt + saveSuccessEveryMs) return;
    this.#outage = null;
    this.#successSavedAt = now;
    if (ended) log.info({ listener: this.#listener.name }, "a listener is up again");
    if (ended?.isReported) await this.#notify("listener_up", ended.since, {});
    await this.#save({ outage: null, lastSuccessAt: now });
  }

  async #notify(kind: string, since: number, details: object): Promise<void> {
    const { _id, account, mailboxId, name } = this.#listener;
    const mailbox = await findMailbox(this.#engine.directory, account, mailboxId);
    const all = { listener: name, downTime: new Date(since), ...details };
    if (mailbox) await postNotice(this.#engine, mailbox, kind, `${_id} ${since}`, all);
  }

  /** Not over an admin's change, which may have mended the cause. */
  async #save(patch: Partial<ListenerRecord>): Promise<void> {
    const { _id, revision } = this.#listener;
    await patchRow(this.#engine.database.listeners, _id, patch, { revision });
  }
}
