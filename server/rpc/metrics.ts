import { LRUCache } from "lru-cache";
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from "prom-client";
import { second } from "../base/clock.ts";
import type { Engine } from "../delivery/parts.ts";
import { type ServiceTotals, serviceTotals } from "../delivery/service-totals.ts";
import { openStates } from "../mailbox/run.ts";
import { trafficKinds } from "../mailbox/traffic.ts";

/** Counting every backlog is the one costly part of a scrape, so scrapes share a count. */
const totalsFreshMs = 10 * second;

/** Every label's values come from a fixed list, never from an account or a user. */
export class Metrics {
  readonly registry = new Registry();
  readonly #calls: Histogram<"call" | "code">;

  constructor(engine: Engine, server: { readonly isReady: boolean; readonly openCalls: number }) {
    const registers = [this.registry];
    const gauge = (name: string, help: string, read: () => number | Promise<number>) =>
      new Gauge({
        ...{ name: `messagebox_${name}`, help, registers },
        async collect() {
          this.set(await read());
        },
      });
    // While the database is down these read as NaN, and the rest of the scrape goes on.
    const counted = new LRUCache<"totals", ServiceTotals>({
      max: 1,
      ttl: totalsFreshMs,
      ttlResolution: 0,
      perf: engine.clock,
      fetchMethod: () => engine.availability.guard(() => serviceTotals(engine)),
    });
    const total = (read: (totals: ServiceTotals) => number): Promise<number> =>
      counted.fetch("totals").then(
        (totals) => (totals ? read(totals) : Number.NaN),
        () => Number.NaN,
      );

    collectDefaultMetrics({ register: this.registry });
    this.#calls = new Histogram({
      name: "messagebox_call_seconds",
      help: "Calls that have ended, by name and status. Those that wait include their wait.",
      labelNames: ["call", "code"],
      buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30],
      registers,
    });
    new Counter({
      name: "messagebox_messages_total",
      help: "What this server has done to messages.",
      labelNames: ["event"],
      registers,
      collect() {
        this.reset();
        for (const event of trafficKinds) this.inc({ event }, engine.traffic.sinceStart[event]);
      },
    });
    new Gauge({
      name: "messagebox_backlog_messages",
      help: "Messages that have not ended, in the whole service.",
      labelNames: ["state"],
      registers,
      async collect() {
        for (const state of openStates) this.set({ state }, await total((totals) => totals[state]));
      },
    });
    gauge("oldest_message_seconds", "The age of the oldest ready or leased message.", () =>
      total(({ oldestAt }) => Math.max(0, engine.clock.now() - oldestAt) / second),
    );
    gauge("held_groups", "Groups that a dead message holds up.", () => total(({ heldGroups }) => heldGroups));
    gauge("listeners_down", "Listeners whose last request failed.", () => total(({ listenersDown }) => listenersDown));
    gauge("readers", "Streams, polls and listeners that wait on this server.", () => engine.dispatcher.load.readers);
    gauge("open_calls", "Calls under way on this server.", () => server.openCalls);
    gauge("ready", "1 if /readyz says so.", () => Number(server.isReady));
  }

  callEnded(call: string, code: string, seconds: number): void {
    this.#calls.observe({ call, code }, seconds);
  }
}
