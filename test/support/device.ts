import { fork } from "node:child_process";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { expect, onTestFinished, vi } from "vitest";
import { fileStorage, openDevice } from "../../sdk/node.ts";
import { test as base } from "./box.ts";
import { scratchFolder } from "./cli.ts";
import { startProxy } from "./proxy.ts";

/** The four calls of React Native's AsyncStorage. While `isFull`, it takes nothing more. */
export function asyncStorage(items = new Map()) {
  const storage = {
    items,
    isFull: false,
    getItem: async (key) => items.get(key) ?? null,
    async setItem(key, value) {
      if (storage.isFull) throw new Error("database or disk is full (code 13 SQLITE_FULL)");
      items.set(key, value);
    },
    removeItem: async (key) => void items.delete(key),
    getAllKeys: async () => [...items.keys()],
  };
  return storage;
}

export async function enrollmentCode(box, enrollmentCode = { site: "lyon" }) {
  return (await box.admin.call("CreateEnrollmentCode", { enrollmentCode })).code;
}

/** The ordered topic `picks` and the plain `jobs`, a proxy, and devices behind it that share one folder. */
async function useRig(box, use) {
  await box.addTopic("picks", "TO_BACKEND", { ordering: "ORDERING_BY_GROUP" });
  await box.addTopic("jobs", "TO_DEVICE");
  const folder = await scratchFolder();
  const stops = [() => rm(folder, { recursive: true })];
  const proxy = await startProxy(box.server.httpUrl, (stop) => stops.unshift(stop));
  const errors = [];

  await use({
    proxy,
    folder,
    errors,

    /** As `scanner`, unless the options say otherwise. */
    async open(options) {
      const defaults = { url: proxy.url, key: box.device.key, storage: fileStorage(folder) };
      const device = await openDevice({ ...defaults, onError: (error) => errors.push(error), ...options });
      // Bounded, since it waits for handlers that a failed test may never end.
      stops.unshift(() => vi.waitFor(() => device.close(), { timeout: 30_000 }));
      return device;
    },

    /** Takes all that waits in a topic. */
    async arrivals(topic = "picks") {
      const all = [];
      for (;;) {
        const { ready, delayed } = await box.statsOf(topic);
        if (ready + delayed === 0) return all;
        const deliveries = await box.backend.poll(topic, { maxMessages: 1000 });
        await Promise.all(deliveries.map((delivery) => delivery.ack()));
        all.push(...deliveries);
      }
    },

    reconnect(device) {
      proxy.goOnline();
      device.wake();
    },
  });
  for (const stop of stops) await stop();
}

/** `rig` goes with `box`, and `liveRig` with `liveBox`. */
export const test = base.extend({
  rig: ({ box }, use) => useRig(box, use),
  liveRig: ({ liveBox }, use) => useRig(liveBox, use),
});

export function untilStatus(device, status) {
  return expect.poll(() => device.status).toMatchObject(status);
}

/** A device in a process of its own, which `device-app.js` runs. Each of its commands is a method. */
export async function startApp(options) {
  const child = fork(new URL("device-app.js", import.meta.url), { execArgv: [], stdio: ["pipe", 1, 2, "ipc"] });
  const exited = once(child, "exit");
  async function run(command, ...args) {
    child.send({ command, args });
    const [reply] = await Promise.race([once(child, "message"), exited.then(() => [{ error: "the app has ended" }])]);
    if (reply.error) throw new Error(reply.error);
    return reply.result;
  }
  const app = {
    kill: () => child.kill("SIGKILL") && exited,
    thaw: () => child.stdin.write("."),
  };
  onTestFinished(app.kill);
  for (const command of ["post", "status", "subscribe", "handled", "setDateBy", "freeze", "wake"]) {
    app[command] = (...args) => run(command, ...args);
  }
  await run("open", options);
  return app;
}
