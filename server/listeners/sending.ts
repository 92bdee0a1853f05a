import { shareRuns } from "../base/batch.ts";
import { second } from "../base/clock.ts";
import { repeat, type Stoppable } from "../base/repeat.ts";
import type { Engine } from "../delivery/parts.ts";
import { holdListeners, letGoOfListeners } from "../store/listener-queries.ts";
import type { ListenerRules } from "./manage.ts";
import { Pusher } from "./pusher.ts";

const renewEveryMs = 2 * second;
/** How long the listeners of a server that has died wait for another. */
const holdMs = 10 * second;
/** How long a stopping server waits for requests under way. */
const drainMs = 5 * second;

/** Takes on the listeners that no other server holds, and keeps a pusher running for each. */
export async function startSending(engine: Engine, { packagers, destinations }: ListenerRules): Promise<Stoppable> {
  const { database, directory, clock, log, serverId } = engine;
  const current = new Map<string, Pusher>();
  const running = new Set<Pusher>();
  let isStopping = false;

  const renew = shareRuns(async () => {
    if (isStopping) return;
    const now = clock.now();
    const held = engine.availability.outage
      ? []
      : await holdListeners(database, { serverId, until: now + holdMs }, [...packagers.keys()], now);
    const revisions = new Set(held.map(({ revision }) => revision));
    for (const [id, pusher] of current) {
      if (!revisions.has(pusher.listener.revision) && current.delete(id)) pusher.stop();
    }
    for (const listener of held) {
      const packager = packagers.get(listener.packager);
      if (!packager || current.has(listener._id)) continue;
      const before = [...running].findLast((pusher) => pusher.listener._id === listener._id);
      const pusher = new Pusher(engine, listener, packager, destinations, before);
      current.set(listener._id, pusher);
      running.add(pusher);
      void pusher.stopped.then(() => running.delete(pusher));
    }
  });

  await renew();
  const renewing = repeat(engine, "holding listeners", renewEveryMs, renew);
  directory.cache.onListenerChanged = () => {
    renew().catch((err: unknown) => log.warn({ err }, "holding listeners failed"));
  };

  return {
    async stop() {
      isStopping = true;
      await renewing.stop();
      // Waits out a run that a change has started.
      await renew();
      for (const pusher of running) pusher.stop();
      const cut = setTimeout(() => {
        for (const pusher of running) void pusher.cut();
      }, drainMs);
      await Promise.all([...running].map((pusher) => pusher.stopped));
      clearTimeout(cut);
      if (current.size === 0) return;
      await letGoOfListeners(database, serverId).catch((err: unknown) =>
        log.warn({ err }, "letting go of listeners failed"),
      );
    },
  };
}
