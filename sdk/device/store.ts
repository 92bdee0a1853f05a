import { cancelled, MessageboxError } from "../error.ts";
import type { DeviceStorage, Tenancy, Unlock } from "./storage.ts";

/** Keeps clear of an app's own items in the same storage. */
const prefix = "messagebox.";
const inUse = new WeakSet<DeviceStorage>();

/** An open storage, with JSON values and typed errors. */
export class Store {
  onNote: (note: unknown) => void = () => {};
  readonly #storage: DeviceStorage;
  #tenancy: Tenancy | undefined;
  #isOpen = true;

  private constructor(storage: DeviceStorage) {
    this.#storage = storage;
  }

  static async open(storage: DeviceStorage): Promise<Store> {
    if (inUse.has(storage)) throw new MessageboxError("IN_USE", "another open device uses this storage");
    inUse.add(storage);
    const store = new Store(storage);
    try {
      store.#tenancy = await store.#use(async () => storage.open?.((note) => store.onNote(note)));
      return store;
    } catch (error) {
      inUse.delete(storage);
      throw error;
    }
  }

  get isShared(): boolean {
    return this.#tenancy?.lock !== undefined;
  }

  readText(key: string): Promise<string | null> {
    return this.#use(() => this.#storage.getItem(prefix + key));
  }

  /** Undefined if the item is missing or damaged. */
  async read<Value>(key: string): Promise<Value | undefined> {
    return parse<Value>(await this.readText(key));
  }

  async writeText(key: string, text: string): Promise<void> {
    await this.#use(() => this.#storage.setItem(prefix + key, text));
  }

  write(key: string, value: unknown): Promise<void> {
    return this.writeText(key, JSON.stringify(value));
  }

  async remove(key: string): Promise<void> {
    await this.#use(() => this.#storage.removeItem(prefix + key));
  }

  async keys(): Promise<string[]> {
    const all = await this.#use(() => this.#storage.getAllKeys());
    return all.filter((key) => key.startsWith(prefix)).map((key) => key.slice(prefix.length));
  }

  tell(note: unknown): void {
    if (this.#isOpen) this.#tenancy?.tell?.(note);
  }

  /** Waits for the other tabs to let go of the name, or throws once `signal` fires. */
  lock(name: string, signal?: AbortSignal): Promise<Unlock> {
    const locking = this.#use(async () => (await this.#tenancy?.lock?.(name)) ?? (() => {}));
    return new Promise((resolve, reject) => {
      const giveUp = (): void => {
        reject(cancelled());
        locking.then((unlock) => unlock(), reject);
      };
      if (signal?.aborted) return giveUp();
      signal?.addEventListener("abort", giveUp);
      locking.finally(() => signal?.removeEventListener("abort", giveUp)).then(resolve, reject);
    });
  }

  async exclusively<Result>(name: string, work: () => Promise<Result>, signal?: AbortSignal): Promise<Result> {
    const unlock = await this.lock(name, signal);
    return work().finally(unlock);
  }

  async close(): Promise<void> {
    this.#isOpen = false;
    await this.#tenancy?.close();
    inUse.delete(this.#storage);
  }

  async #use<Result>(call: () => Promise<Result>): Promise<Result> {
    if (!this.#isOpen) throw cancelled();
    try {
      return await call();
    } catch (error) {
      throw error instanceof MessageboxError ? error : toStorageError(error);
    }
  }
}

export function parse<Value>(text: string | null): Value | undefined {
  try {
    return JSON.parse(text ?? "") ?? undefined;
  } catch {
    return undefined;
  }
}

function toStorageError(error: unknown): MessageboxError {
  // The words of browsers, of file systems and of Android's SQLite.
  const isFull = /quota|ENOSPC|EDQUOT|is full/i.test(String(error));
  const [reason, what] = isFull ? (["STORAGE_FULL", "is full"] as const) : (["STORAGE_FAILED", "failed"] as const);
  return new MessageboxError(reason, `the device's storage ${what}: ${error}`, true, error);
}
