import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { Direction, feed, fileStorage, Ordering, openDevice } from "@messagebox/sdk";
import { root, scratchFolder } from "../support/cli.ts";
import { startProxy } from "../support/proxy.ts";
import { inParallel, payload, timeOf } from "./measure.ts";

const beatsPerDay = (24 * 3600) / 30;
const maxRunMs = 15 * 60_000;

/** The device SDK on `fileStorage`, behind a proxy that counts bytes. */
export async function device(messagebox) {
  const bundle = await readFile(join(root, "sdk/dist/device.min.js"));
  const rows = {
    "browser build, kB": round(bundle.length / 1000),
    "browser build gzipped, kB": round(gzipSync(bundle).length / 1000),
    "an idle day on a stream, kB": await withDevice(messagebox, "streams", { heartbeat: "1s" }, idleDay),
    "an idle day of long polling, kB": await withDevice(messagebox, "polls", { heartbeat: "1s" }, (scanner, proxy) => {
      proxy.buffers = true;
      return idleDay(scanner, proxy);
    }),
    ...(await withDevice(messagebox, "queues", {}, (scanner, proxy) => queueSpeed(messagebox, scanner, proxy))),
  };
  return { title: "The device SDK. Data use is HTTP bytes, without TCP/IP and TLS.", rows };
}

/** A 1 MiB message and 2,000 of 100 bytes, each way at once, at 50 kbit/s with default settings. About ten minutes. */
export function slowLink(messagebox) {
  return withDevice(messagebox, "crawls", {}, async (scanner, proxy) => {
    const bodies = [payload(0, 2 ** 20), ...Array.from({ length: 2000 }, (_, number) => payload(number + 1, 100))];
    const backend = messagebox.client("backend");
    await messagebox.createTopic("slow-up");
    await messagebox.createTopic("slow-down", Direction.TO_DEVICE);
    await Promise.all(bodies.map((body) => backend.post("slow-down", body)));
    proxy.bitsPerSecond = 50_000;

    const startedAt = performance.now();
    const seconds = () => round((performance.now() - startedAt) / 1000);
    const [handled, outages] = [[], new Set()];
    scanner.onStatus(({ error }) => error && outages.add(error));
    scanner.subscribe("slow-down", ({ attempt, body }) => handled.push({ attempt, size: body.length, at: seconds() }));
    const queued = await Promise.all(bodies.map((body) => scanner.post("slow-up", body)));
    const acceptedAt = queued.map(({ accepted }) => accepted.then(seconds));
    await until(() => handled.length >= bodies.length && scanner.status.unsent === 0);
    const rows = {
      "1 MiB up, s": await acceptedAt[0],
      "all up, s": await acceptedAt.at(-1),
      "1 MiB down, s": handled.find(({ size }) => size > 100).at,
      "all down, s": handled.at(-1).at,
      "messages delivered again": handled.filter(({ attempt }) => attempt > 1).length,
      "calls given up": outages.size,
      "sent, kB": round(proxy.bytes.up / 1000),
      "received, kB": round(proxy.bytes.down / 1000),
    };
    return { title: "A device at 50 kbit/s", rows };
  });
}

async function withDevice(messagebox, name, options, measure) {
  const { admin } = messagebox.admin;
  const [site] = (await admin.listSites()).sites;
  const { code } = await admin.createEnrollmentCode({ enrollmentCode: { site: site.name } });
  const folder = await scratchFolder();
  const stops = [() => rm(folder, { recursive: true })];
  try {
    const proxy = await startProxy(messagebox.urls.httpUrl, (stop) => stops.unshift(stop));
    const storage = fileStorage(folder);
    const scanner = await openDevice({ url: proxy.url, storage, name, enrollmentCode: code, ...options });
    stops.unshift(() => scanner.close());
    return await measure(scanner, proxy);
  } finally {
    for (const stop of stops) await stop();
  }
}

/** Twenty heartbeats of a second each, scaled to a day of the default 30 seconds. */
async function idleDay(scanner, proxy) {
  const beats = 20;
  await scanner.subscribe(feed, () => {}).ready;
  await setTimeout(500);
  const before = proxy.bytes.up + proxy.bytes.down;
  await setTimeout(beats * 1000);
  return round((((proxy.bytes.up + proxy.bytes.down - before) / beats) * beatsPerDay) / 1000);
}

async function queueSpeed(messagebox, scanner, proxy) {
  const count = 5000;
  await messagebox.createTopic("queued", Direction.TO_BACKEND, { ordering: Ordering.BY_GROUP });
  const post = (number) => scanner.post("queued", payload(number, 256));
  const rateOf = async (messages, work) => Math.round(messages / ((await timeOf(1, work)) / 1000));
  const accepting = await timeOf(200, async (number) => (await post(number)).accepted);
  proxy.goOffline();
  const storing = await timeOf(200, post);
  const stored = await rateOf(count, () => inParallel(count, 64, post));
  proxy.goOnline();
  const drained = await rateOf(scanner.status.unsent, () => {
    scanner.wake();
    return until(() => scanner.status.unsent === 0);
  });
  return {
    "post to disk, median ms": round(storing),
    "post to accepted, median ms": round(accepting),
    "posts stored a second, 256 B": stored,
    "posts drained a second, in order": drained,
  };
}

async function until(isDone) {
  for (const startedAt = performance.now(); !isDone(); await setTimeout(50)) {
    if (performance.now() - startedAt > maxRunMs) throw new Error("the device has not finished");
  }
}

function round(value) {
  return Number(value.toFixed(value < 100 ? 1 : 0));
}
