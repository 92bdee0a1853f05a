import { shareRuns } from "../base/batch.ts";
import { minute } from "../base/clock.ts";
import { isNoticeTopic } from "../directory/mailboxes.ts";
import type { Mailbox } from "../mailbox/settings.ts";
import { addTraffic, noTraffic, type Traffic } from "../mailbox/traffic.ts";
import { saveTraffic, type TrafficCount, totalId } from "../store/traffic-buckets.ts";
import type { Basics } from "./basics.ts";

/** Counts traffic in memory and saves it in bulk, so that statistics cost the hot path no write. */
export class TrafficMeter {
  readonly sinceStart: Traffic = noTraffic();
  readonly #basics: Basics;
  #unsaved = new Map<string, TrafficCount>();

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
    const at = this.#basics.clock.now();
    const bucket = `${mailbox} ${Math.floor(at / minute)}`;
    const counted = this.#unsaved.get(bucket);
    if (counted) addTraffic(counted.traffic, traffic);
    else this.#unsaved.set(bucket, { mailbox, at, traffic: { ...traffic } });
  }

  /** Counts whose save fails are dropped, since a second try could add them twice. */
  readonly save: () => Promise<void> = shareRuns(async () => {
    const counts = [...this.#unsaved.values()];
    this.#unsaved = new Map();
    if (counts.length > 0) await saveTraffic(this.#basics.database, counts);
  });
}
