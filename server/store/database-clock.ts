import { type Clock, second } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { repeat, type Stoppable } from "../base/repeat.ts";
import type { Database } from "./database.ts";

/** The database's clock, so that all servers agree on the time whatever their own clocks say. */
export async function startDatabaseClock({ db }: Database, log: Log): Promise<Clock & Stoppable> {
  let offset = 0;
  let latest = 0;

  // A sample is stale by the reply's travel time, so this clock errs on the slow side only.
  async function sample(): Promise<boolean> {
    const askedAt = performance.now();
    const { localTime } = await db.command({ hello: 1 });
    const answeredAt = performance.now();
    const isTrusted = answeredAt - askedAt < 100;
    if (isTrusted || offset === 0) offset = (localTime as Date).getTime() - answeredAt;
    return isTrusted;
  }

  function now(): number {
    latest = Math.max(latest, Math.floor(performance.now() + offset));
    return latest;
  }

  function at(time: number, callback: () => void): () => void {
    // A timer can fire early by this clock, so it checks before it calls back.
    const set = (): NodeJS.Timeout => setTimeout(check, Math.max(0, time - now()));
    const check = (): void => {
      if (now() >= time) callback();
      else timer = set();
    };
    let timer = set();
    return () => clearTimeout(timer);
  }

  // A first sample that was slow would end leases early on the other servers, so it gets a few more tries.
  for (let tries = 1; !(await sample()) && tries < 5; ) tries += 1;
  const sampling = repeat({ clock: { now, at }, log }, "reading the database's clock", 10 * second, async () => {
    await sample();
  });
  return { now, at, stop: sampling.stop };
}
