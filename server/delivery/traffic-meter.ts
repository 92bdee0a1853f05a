import { type Batcher, batch } from "../base/batch.ts";
import { chunks } from "../base/chunks.ts";
import { minute } from "../base/clock.ts";
import { isNoticeTopic } from "../directory/mailboxes.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { addTraffic, noTraffic, type Traffic } from "../mailbox/traffic.ts";
import { saveTraffic, type TrafficCount, totalId } from "../store/traffic-buckets.ts";
import type { Basics } from "./basics.ts";

const mailboxesPerSave = 1000;

/** Counts traffic in memory and saves it in bulk, so that statistics cost the hot path no write. */
export class TrafficMeter {
  readonly sinceStart: Traffic = noTraffic();
  readonly #basics: Basics;
  /** By mailbox, a count for each minute. */
  readonly #unsaved = new Map<string, TrafficCount[]>();
  readonly #saves: Batcher<readonly string[], void> = batch({
    maxItems: 100,
    maxBytes: 2 * mailboxesPerSave,
    bytesOf: (mailboxes) => mailboxes.length,
    run: (wanted) => this.#write(wanted.flat()).then(() => []),
  });

  constructor(basics: Basics) {
    this.#basics = basics;
  }

  count(mailbox: Mailbox, traffic: Traffic): void {
    addTraffic(this.sinceStart, traffic);
    this.#add(mailbox.id, traffic);
    if (isNoticeTopic(mailbox)) return;
    this.#add(totalId(mailbox.account, ""), traffic);
    if (mailbox.site) this.#add(totalId(mailbox.account, mailbox.site), traffic);
  }

  #add(mailbox: string, traffic: Traffic): void {
    const now = this.#basics.clock.now();
    const at = now - (now % minute);
    const counts = this.#unsaved.get(mailbox);
    const latest = counts?.at(-1);
    if (latest?.at === at) addTraffic(latest.traffic, traffic);
    else this.#unsaved.set(mailbox, [...(counts ?? []), { mailbox, at, traffic: { ...traffic } }]);
  }

  /** In steps, so that after a publication to a fleet no write is too long, and `saveOf` waits for only one. */
  readonly save = async (): Promise<void> => {
    for (const some of chunks([...this.#unsaved.keys()], mailboxesPerSave)) await this.saveOf(some);
    await this.#saves.flushed();
  };

  /** Counts whose save fails are dropped, since a second try could add them twice. */
  saveOf(mailboxes: readonly string[]): Promise<void> {
    return this.#saves.add(mailboxes);
  }

  async #write(mailboxes: readonly string[]): Promise<void> {
    const counts = mailboxes.flatMap((mailbox) => {
      const taken = this.#unsaved.get(mailbox) ?? [];
      this.#unsaved.delete(mailbox);
      return taken;
    });
    if (counts.length > 0) await saveTraffic(this.#basics.database, counts);
  }
}
