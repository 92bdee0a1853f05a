import { type IDBPDatabase, openDB } from "idb";
import { lockDatabase } from "./indexed-db-lock.ts";
import { requireFeatures } from "./requirements.ts";
import type { DeviceStorage } from "./storage.ts";

const items = "items";

/** Keeps a device in the IndexedDB database of this name. Any number of tabs can have it open. */
export function indexedDbStorage(name = "messagebox"): DeviceStorage {
  let opening: Promise<IDBPDatabase> | undefined;

  function database(): Promise<IDBPDatabase> {
    opening ??= openDB(name, 1, { upgrade: (db) => db.createObjectStore(items), terminated: forget }).catch(
      (error: unknown) => {
        forget();
        throw error;
      },
    );
    return opening;
  }

  function forget(): void {
    opening = undefined;
  }

  async function change(key: string, value: string | undefined): Promise<void> {
    // By default a browser answers before the disk has it, and a flat battery would then lose it.
    const { store, done } = (await database()).transaction(items, "readwrite", { durability: "strict" });
    await Promise.all([value === undefined ? store.delete(key) : store.put(value, key), done]);
  }

  return {
    getItem: async (key) => (await (await database()).get(items, key)) ?? null,
    setItem: change,
    removeItem: (key) => change(key, undefined),
    getAllKeys: async () => (await (await database()).getAllKeys(items)) as string[],

    async open(onNote) {
      requireFeatures(["indexedDB", "BroadcastChannel"]);
      await database();
      // Asks the browser not to evict the queue when the disk runs low. It may refuse.
      navigator.storage?.persist?.().catch(() => {});
      const channel = new BroadcastChannel(`messagebox:${name}`);
      channel.onmessage = ({ data }) => onNote(data);
      return {
        lock: (purpose) => lockDatabase(`${name}:lock:${purpose}`),
        tell: (note) => channel.postMessage(note),
        async close() {
          channel.close();
          (await opening)?.close();
          forget();
        },
      };
    },
  };
}
