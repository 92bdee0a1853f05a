import { type Duration, toMs } from "../duration.ts";
import { hasReason, invalidArgument, isPassing } from "../error.ts";
import { toAuthorization } from "../rpc.ts";
import { Connection } from "./connection.ts";
import { Device } from "./device.ts";
import { FirstTries } from "./first-tries.ts";
import { Identity } from "./identity.ts";
import { requireFeatures } from "./requirements.ts";
import { ServerClock } from "./server-clock.ts";
import { Shelves } from "./shelves.ts";
import type { DeviceStorage } from "./storage.ts";
import { Store } from "./store.ts";

export interface DeviceOptions {
  /** The HTTP port, such as `http://127.0.0.1:8470`, in Node too. */
  url: string;
  storage: DeviceStorage;
  /** For enrolment: the device's stable name, such as its serial number. Default: the stored one, or a random one. */
  name?: string;
  /** Used only while the device has no key that works. */
  enrollmentCode?: string;
  /** In place of a code, a key that was made for the endpoint. */
  key?: string;
  /** Shown with the endpoint. Printable ASCII. */
  appVersion?: string;
  /** 1 second to 5 minutes. Default: 30 seconds. A connection is given up after twice this silence. */
  heartbeat?: Duration;
  /** How many posts may be queued or parked. Default: 10,000. */
  maxEntries?: number;
  /** How much they may take in the storage, where a message is a third larger. Default: 64 MiB. */
  maxBytes?: number;
  /** Told of failed handlers and storage faults. Outages show in `status`. Default: `console.error`. */
  onError?(error: unknown): void;
}

const features = [
  "fetch",
  "Headers",
  "Response",
  "AbortController",
  "URL",
  "TextEncoder",
  "TextDecoder",
  "crypto.getRandomValues",
  "performance.now",
];

/** Opens the device that a storage holds, or enrols a new one. Only that enrolment needs the network. */
export async function openDevice(options: DeviceOptions): Promise<Device> {
  requireFeatures(features);
  const { url, storage, name, key, enrollmentCode, appVersion, maxEntries = 10_000, maxBytes = 64 * 2 ** 20 } = options;
  const { onError = (error: unknown) => console.error("Messagebox device:", error) } = options;
  const heartbeatMs = toMs(options.heartbeat ?? "30s");
  if (heartbeatMs < 1000 || heartbeatMs > 300_000) throw invalidArgument("heartbeat must be 1 second to 5 minutes");
  if (!(maxEntries >= 1 && maxBytes >= 1)) throw invalidArgument("maxEntries and maxBytes must be at least 1");
  if (!storage?.getAllKeys) throw invalidArgument("storage is missing; give indexedDbStorage() or fileStorage(folder)");
  if (key !== undefined) toAuthorization(key);

  const store = await Store.open(storage);
  try {
    const identity = await Identity.open(store, key?.trim());
    const [shelves, clock] = [new Shelves(store), new ServerClock(store)];
    const connection = new Connection({ url, name, appVersion, enrollmentCode, heartbeatMs }, identity, clock);
    const isRenamed =
      key === undefined && name !== undefined && name.normalize() !== (identity.name ?? name).normalize();
    if (!identity.key || isRenamed) {
      const held = isRenamed ? `the device ${JSON.stringify(identity.name)}` : "no device yet";
      if (!enrollmentCode) throw invalidArgument(`the storage holds ${held}; give an enrollmentCode or a key`);
      await connection.enroll(enrollmentCode);
    }
    const report = (error: unknown): void => {
      const isInStatus = isPassing(error) || hasReason(error, "UNAUTHENTICATED") || error === connection.error;
      if (!isInStatus && !hasReason(error, "CANCELLED")) onError(error);
    };
    const parts = { store, shelves, identity, clock, connection, onError: report };
    const tries = new FirstTries(parts);
    await Promise.all([shelves.list(), clock.load()]);
    await tries.create();
    return new Device(parts, tries, { maxEntries, maxBytes });
  } catch (error) {
    await store.close();
    throw error;
  }
}
