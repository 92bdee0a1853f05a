import type { Rpc } from "./rpc.ts";

/** One try of a call that asks the server to wait. */
export type Ask<Reply> = (waitMs: number, signal: AbortSignal, failures: number) => Promise<Reply>;

/** Retries a call that waits, each time for what is left of the wait. */
export function retryWaiting<Reply>(
  rpc: Rpc,
  waitMs: number,
  outer: AbortSignal | undefined,
  ask: Ask<Reply>,
  giveUpAt?: number,
): Promise<Reply> {
  const until = performance.now() + waitMs;
  const leftMs = (): number => Math.max(0, Math.ceil(until - performance.now()));
  return rpc.abortable(outer, (signal) =>
    rpc.retry((failures) => ask(failures === 0 ? waitMs : leftMs(), signal, failures), signal, giveUpAt),
  );
}
