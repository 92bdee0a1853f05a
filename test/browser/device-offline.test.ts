import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gzipSync } from "node:zlib";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import { build, transform } from "esbuild";
import { expect, onTestFinished } from "vitest";
import { range, refusal, texts } from "../support/box.ts";
import { root } from "../support/cli.ts";
import { enrollmentCode, test } from "../support/device.ts";
import { kill, makeOld, newProfile, serveSdk } from "./device-pages.ts";

/** A site, a server that allows its origin behind the rig's proxy, and a browser profile. */
async function setUp(box, rig) {
  const origin = await serveSdk();
  rig.proxy.target = (await box.addServer({ corsOrigins: [origin] })).httpUrl;
  const launch = await newProfile();

  /** An empty page with the globals `sdk` and `device`. */
  async function openTab(context, options) {
    const page = await context.newPage();
    await page.goto(origin);
    await page.addScriptTag({
      type: "module",
      content: 'import * as sdk from "/dist/device.min.js"; window.sdk = sdk;',
    });
    await page.waitForFunction("window.sdk");
    await page.evaluate(
      async (options) => {
        window.device = await sdk.openDevice({ ...options, storage: sdk.indexedDbStorage() });
        window.handled = [];
      },
      { url: rig.proxy.url, key: box.device.key, ...options },
    );
    return page;
  }
  return { origin, launch, openTab };
}

const statusOf = (page) => () => page.evaluate(() => device.status);
const handledIn = (page) => () => page.evaluate(() => handled);

function startWorker(box) {
  const worker = spawn(process.execPath, [join(root, "sdk/examples/worker.js")], {
    env: { MESSAGEBOX_URL: box.server.grpcUrl, MESSAGEBOX_KEY: box.backend.key },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void worker.kill("SIGKILL"));
  const lines = [];
  createInterface(worker.stdout).on("line", (line) => lines.push(line));
  return { lines, stop: () => worker.kill() && once(worker, "close") };
}

test("the scanner example: airplane mode, five scans, kill -9, and the worker example books each once, in order", async ({
  box,
  rig,
}) => {
  const { origin, launch } = await setUp(box, rig);
  const scans = ["A-1", "B-2", "C-3", "D-4", "E-5"];
  async function openScanner() {
    const context = await launch();
    const page = await context.newPage();
    await page.goto(`${origin}/examples/scanner.html`);
    return { context, page, status: () => page.textContent("#status") };
  }

  const first = await openScanner();
  await first.page.getByLabel("Server").fill(rig.proxy.url);
  await first.page.getByLabel("Device name").fill("tc52");
  await first.page.getByLabel("Enrolment code").fill(await enrollmentCode(box));
  await first.page.getByRole("button", { name: "Enrol" }).click();
  await expect.poll(first.status).toBe("online, 0 unsent, 0 refused");
  rig.proxy.goOffline();
  for (const scan of scans) {
    await first.page.getByLabel("Barcode").fill(scan);
    await first.page.keyboard.press("Enter");
  }
  await expect.poll(first.status).toBe("offline, 5 unsent, 0 refused");
  await kill(first.context);

  const second = await openScanner();
  await expect.poll(second.status).toBe("offline, 5 unsent, 0 refused");
  const worker = startWorker(box);
  rig.proxy.goOnline();
  await second.page.evaluate(() => dispatchEvent(new Event("online")));
  await expect
    .poll(async () => (await second.page.locator("#messages li").allTextContents()).sort())
    .toEqual(scans.map((scan) => `Booked ${scan}`));
  await expect.poll(second.status).toBe("online, 0 unsent, 0 refused");
  expect(await worker.stop()).toEqual([0, null]);
  expect(worker.lines.map((line) => line.split(" at ")[0])).toEqual(scans.map((scan) => `tc52 picked ${scan}`));
  expect(await box.statsOf("picks")).toMatchObject({ ready: 0, leased: 0 });
});

test("tabs share one queue, send each entry once, and take turns at reading", async ({ box, rig }) => {
  const { launch, openTab } = await setUp(box, rig);
  const context = await launch();
  rig.proxy.goOffline();
  const tabs = await Promise.all(range(3).map(() => openTab(context)));
  for (const number of range(12)) {
    const tab = tabs[number % 3];
    await expect.poll(statusOf(tab)).toMatchObject({ unsent: number });
    await tab.evaluate(async (number) => {
      window.accepted = (await device.post("picks", number)).accepted;
    }, number);
  }
  const sent = [];
  context.on("request", (request) => request.url().endsWith("/Post") && sent.push(request.postData()));

  await Promise.all(tabs.map((tab) => tab.evaluate("device.wake()")));
  rig.proxy.goOnline();
  const lastIds = (await Promise.all(tabs.map((tab) => tab.evaluate("accepted")))).map(({ id }) => id);
  const arrived = await rig.arrivals();
  expect(arrived.map((message) => message.json())).toEqual(range(12));
  expect(lastIds).toEqual(arrived.slice(9).map(({ id }) => id));
  for (const tab of tabs) await expect.poll(statusOf(tab)).toMatchObject({ unsent: 0 });
  expect(sent.join().match(/picks/g)).toHaveLength(12);

  await tabs[0].evaluate(() => device.subscribe("jobs", (job) => handled.push(job.text())).ready);
  await tabs[1].evaluate(() => void device.subscribe("jobs", (job) => handled.push(job.text())));
  const { id } = await box.backend.post("jobs", "first");
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(await handledIn(tabs[0])()).toEqual(["first"]);
  await tabs[0].close();
  await box.backend.post("jobs", "second");
  await expect.poll(handledIn(tabs[1])).toEqual(["second"]);
});

test("without streams, a secure context or anything newer than Chromium 77, it does all the same", async ({
  box,
  rig,
  clock,
}) => {
  const { launch, openTab } = await setUp(box, rig);
  const context = await launch();
  await context.addInitScript(makeOld);
  const page = await openTab(context, { key: undefined, enrollmentCode: await enrollmentCode(box), heartbeat: "2s" });
  expect(await page.evaluate("[isSecureContext, typeof ReadableStream, typeof [].at].join()")).toBe(
    "false,undefined,undefined",
  );
  await box.addTopic("stock", "REQUEST");
  box.backend.respond("stock", () => "7 left");

  const outcomes = await page.evaluate(async () => {
    const posts = [await device.post("nowhere", ""), await device.post("picks", Uint8Array.of(0xc3, 0xa9))];
    const reasons = await Promise.all(
      posts.map(({ accepted }) =>
        accepted.then(
          () => "ok",
          ({ reason }) => reason,
        ),
      ),
    );
    await device.subscribe("jobs", (job) => handled.push(job.body.length)).ready;
    return [...reasons, (await device.request("stock", "A-1")).text()].join();
  });
  expect(outcomes).toBe("NOT_FOUND,ok,7 left");
  expect(texts(await rig.arrivals())).toEqual(["é"]);

  // Such a fetch shows no progress, and the message must keep its lease all the same.
  rig.proxy.bitsPerSecond = 50_000;
  const { id } = await box.backend.post("jobs", new Uint8Array(2 ** 20));
  await expect.poll(() => box.stateOf(id)).toBe("LEASED");
  const renewals = rig.proxy.count("Extend");
  await expect.poll(() => rig.proxy.count("Extend")).toBeGreaterThan(renewals);
  clock.advance("50s");
  const leaseEnd = async () => timestampMs((await box.admin.getMessage(id)).leaseEndTime);
  await expect.poll(leaseEnd, { interval: 100 }).toBe(clock.now() + 60_000);
  rig.proxy.bitsPerSecond = Infinity;
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");
  expect(await page.evaluate("handled.join()")).toBe(String(2 ** 20));
  expect(rig.proxy.count("Subscribe")).toBe(0);
});

test("what it cannot do without, it names at start-up", async ({ box, rig }) => {
  const { launch, openTab } = await setUp(box, rig);
  const context = await launch();
  await context.addInitScript(() => delete window.indexedDB);
  await expect(openTab(context)).rejects.toThrow("Messagebox needs indexedDB");
  await context.addInitScript(() => delete window.fetch && delete window.Headers);
  await expect(openTab(context)).rejects.toThrow("Messagebox needs fetch, Headers");
});

test("when the browser's quota is used up, a post fails, and the queue still drains", async ({ box, rig }) => {
  const { origin, launch, openTab } = await setUp(box, rig);
  const context = await launch();
  const session = await context.newCDPSession(await context.newPage());
  await session.send("Storage.overrideQuotaForOrigin", { origin, quotaSize: 1_000_000 });
  rig.proxy.goOffline();
  const page = await openTab(context);

  const full = await page.evaluate(async () => {
    for (let stored = 0; stored < 1000; stored++) {
      const failure = await device.post("picks", crypto.getRandomValues(new Uint8Array(50_000))).then(
        () => {},
        (error) => error,
      );
      if (failure) return { stored, reason: failure.reason, message: failure.message };
    }
  });
  expect(full).toMatchObject(refusal("STORAGE_FULL"));
  rig.proxy.goOnline();
  expect(await page.evaluate(() => device.syncOnce())).toMatchObject({ unsent: 0, parked: 0 });
  expect(await rig.arrivals()).toHaveLength(full.stored);
});

test("the device build has Chromium 77's syntax and at most 50 kB gzipped, or 51 kB through an app's esbuild", async () => {
  const contents = 'export { feed, indexedDbStorage, openDevice } from "@messagebox/sdk";';
  const settings = { format: "esm", minify: true, target: "chrome77" };
  const own = await build({ ...settings, stdin: { contents, resolveDir: root }, bundle: true, write: false });
  const prebuilt = await readFile(join(root, "sdk/dist/device.min.js"), "utf8");

  expect(gzipSync(prebuilt).length).toBeLessThanOrEqual(50_000);
  expect(gzipSync(own.outputFiles[0].text).length).toBeLessThanOrEqual(51_000);
  for (const code of [prebuilt, await readFile(join(root, "sdk/examples/scanner.js"), "utf8")]) {
    // With newer syntax in it, the older target would have to rewrite something.
    // esbuild would rewrite \p{…}, which Chromium has had since 64.
    const supported = { "regexp-unicode-property-escapes": true };
    const [old, latest] = await Promise.all(
      ["chrome77", "esnext"].map((target) => transform(code, { target, supported })),
    );
    expect(old.code === latest.code).toBe(true);
  }
});
