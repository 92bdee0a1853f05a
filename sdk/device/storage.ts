/**
 * Where a device keeps its identity and its queue. React Native's AsyncStorage fits as it is.
 * A write must be whole or absent after a crash, and lasting once it has resolved.
 */
export interface DeviceStorage {
  getItem(key: string): Promise<string | null>;
  setItem(key: string, value: string): Promise<unknown>;
  removeItem(key: string): Promise<unknown>;
  getAllKeys(): Promise<readonly string[]>;
  /** Called before any of the above, for a storage that other tabs or processes can reach. */
  open?(onNote: (note: unknown) => void): Promise<Tenancy>;
}

export type Unlock = () => void;

/** One device's use of a storage. `lock` and `tell` are for a storage that several use at once. */
export interface Tenancy {
  /** Waits until no other user holds the lock of this name. A user that dies lets go of its locks. */
  lock?(name: string): Promise<Unlock>;
  /** Passes a note to the other users' `onNote`. */
  tell?(note: unknown): void;
  close(): Promise<void>;
}
