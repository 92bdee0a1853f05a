import type { Clock } from "./clock.ts";
import type { Log } from "./log.ts";

export interface Stoppable {
  stop(): Promise<void>;
}

/** Runs `work` at intervals, never overlapping. A failure is logged, and the next run tries again. */
export function repeat(
  { clock, log }: { clock: Clock; log: Log },
  name: string,
  intervalMs: number,
  work: (stopped: AbortSignal) => Promise<void>,
): Stoppable {
  const stopping = new AbortController();
  let running: Promise<void> | undefined;
  let cancel = clock.at(clock.now() + intervalMs, run);

  function run(): void {
    const nextAt = clock.now() + intervalMs;
    running = work(stopping.signal)
      .catch((err: unknown) => log.warn({ err }, `${name} failed`))
      .then(() => {
        if (!stopping.signal.aborted) cancel = clock.at(nextAt, run);
      });
  }

  return {
    async stop() {
      stopping.abort();
      cancel();
      await running;
    },
  };
}
