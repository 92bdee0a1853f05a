const firstPauseMs = 100;
const maxPauseMs = 10_000;

/** Waits before another try, or until `signal` fires. The jitter keeps a fleet from returning all at once. */
export function backOff(failures: number, signal: AbortSignal | undefined, atMostMs = Infinity): Promise<void> {
  const pauseMs = Math.min(firstPauseMs * 2 ** failures, maxPauseMs) * (0.25 + 0.75 * Math.random());
  return pause(Math.min(pauseMs, atMostMs), signal);
}

export function pause(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(wake, signal?.aborted ? 0 : ms);
    signal?.addEventListener("abort", wake);
    function wake(): void {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    }
  });
}
