/** Resolves on SIGINT or SIGTERM. Repeats are ignored, since npm passes on the signal that the terminal sent too. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    process.on("SIGINT", () => resolve());
    process.on("SIGTERM", () => resolve());
  });
}
