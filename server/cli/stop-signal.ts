/** Resolves on SIGINT or SIGTERM. Repeats are ignored, since npm passes on the signal that the terminal sent too. */
export function stopSignal(): Promise<void> {
  return new Promise((resolve) => {
    process.on("SIGINT", () => resolve());
    process.on("SIGTERM", () => resolve());
    // npm passes a signal only to the shell that it runs us in, which dies of it and leaves us behind.
    const parent = process.ppid;
    if (["start", "npx"].includes(process.env.npm_lifecycle_event ?? "")) {
      setInterval(() => process.ppid !== parent && resolve(), 100).unref();
    }
  });
}

/** Fires when `stopSignal` resolves. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  void stopSignal().then(() => controller.abort());
  return controller.signal;
}
