import { openDB } from "idb";
import type { Unlock } from "./storage.ts";

/**
 * A lock between tabs that needs no clock and, unlike Web Locks, no secure context. Its holder is whoever
 * has last raised the version of an empty database, which the browser allows only once all others have closed it.
 */
export async function lockDatabase(name: string): Promise<Unlock> {
  for (;;) {
    const current = await openDB(name);
    current.close();
    let isRaised = false;
    const upgrade = (): void => {
      isRaised = true;
    };
    const raised = await openDB(name, current.version + 1, { upgrade }).catch((error: Error) => {
      if (error.name !== "VersionError") throw error;
    });
    if (raised && isRaised) return () => raised.close();
    raised?.close();
  }
}
