import { existsSync } from "node:fs";
import { cp, readdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { build, preview } from "vite";
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { version } from "../../server/base/version.ts";
import { startTestServer } from "../../server/index.ts";
import { newProfile } from "../browser/device-pages.ts";
import { documented, scratchUntilEnd } from "../interop/programs.ts";
import { root, scratchFolder } from "../support/cli.ts";
import { expectDevToServe } from "./installed-command.ts";
import { copySources, projectWith, runIn } from "./project.ts";

/** CI runs this project on Node 24, and names here the older Node that must load the packages too. */
const nodes = [process.execPath, process.env.OLDER_NODE].filter(Boolean);
let folder, checkout;
/** Projects with one package, and with both. */
let serverOnly, sdkOnly, both;

beforeAll(async () => {
  folder = await scratchFolder();
  checkout = await copySources(join(folder, "checkout"));
  // Nothing is built yet, so each package must build itself.
  await runIn(checkout, ["npm", "ci", "--ignore-scripts"]);
  await runIn(checkout, ["npm", "pack", "--workspace", "sdk"]);
  await runIn(checkout, ["npm", "pack"]);
  const [server, sdk] = ["messagebox", "messagebox-sdk"].map((name) => join(checkout, `${name}-${version}.tgz`));

  serverOnly = await projectWith(join(folder, "server-only"), server);
  sdkOnly = await projectWith(join(folder, "sdk-only"), sdk);
  both = await projectWith(join(folder, "both"), server, sdk);
  for (const project of [sdkOnly, both]) await cp(join(import.meta.dirname, "consumer"), project, { recursive: true });
}, 600_000);

afterAll(() => rm(folder, { recursive: true }));

async function serverUntilEnd(options) {
  const server = await startTestServer({ mongodbUri: inject("mongodbUri"), ...options });
  onTestFinished(server.stop);
  return server;
}

/** With the libraries' own declarations checked too, where a missing type would otherwise become `any`. */
function typeCheck(project, ...args) {
  const strict = ["--strict", "--exactOptionalPropertyTypes", "--skipLibCheck", "false", "--target", "es2022"];
  return runIn(project, [join(root, "node_modules/.bin/tsc"), "--noEmit", ...strict, ...args]);
}

test("messagebox serves without the SDK's package", async () => {
  expect(existsSync(join(serverOnly, "node_modules/@messagebox"))).toBe(false);
  await expectDevToServe(serverOnly);
});

test("messagebox holds the protos", async () => {
  const proto = "proto/messagebox/v1/message_service.proto";
  const installed = createRequire(join(serverOnly, "package.json")).resolve(`messagebox/${proto}`);
  expect(await readFile(installed, "utf8")).toBe(await readFile(join(root, proto), "utf8"));
});

test("in a checkout, npx runs the command without building it again", async () => {
  const builtAt = async () => (await stat(join(checkout, "dist/panel/index.html"))).mtimeMs;
  const before = await builtAt();
  expect(await runIn(checkout, ["npx", "--no", "--", "messagebox", "--version"])).toBe(`${version}\n`);
  expect(await builtAt()).toBe(before);
});

test("the SDK brings nothing of the server", async () => {
  const installed = await readdir(join(sdkOnly, "node_modules"));
  expect(installed.filter((name) => /messagebox|mongo/.test(name))).toEqual(["@messagebox"]);
});

test.for(nodes)("the example in the SDK's README works by import and by require, on %s", async (node) => {
  const { grpcUrl, keys } = await serverUntilEnd();
  const readme = join(sdkOnly, "node_modules/@messagebox/sdk/README.md");
  const example = (await documented("js", readme)).replace("http://127.0.0.1:8471", grpcUrl);
  const required = example.replace(/import (.*) from (.*);/, "const $1 = require($2);");

  for (const [file, code] of Object.entries({ "hello.mjs": example, "hello.cjs": `(async () => {${required}})();` })) {
    await writeFile(join(sdkOnly, file), code);
    const printed = await runIn(sdkOnly, [node, file], { DEVICE_KEY: keys.device, BACKEND_KEY: keys.backend });
    expect(printed).toMatch(/^\{ pick: \S*4711\S* \}\n$/);
  }
});

test.for(nodes)("the example in docs/testing.md passes, ends, and leaves no files, on %s", async (node) => {
  const TMPDIR = await scratchUntilEnd();
  await writeFile(join(both, "picks.test.mjs"), await documented("js", join(root, "docs/testing.md")));

  expect(await runIn(both, [node, "--test", "--test-reporter", "tap"], { TMPDIR })).toContain("ok 1 - a device learns");
  expect(await readdir(TMPDIR)).toEqual([]);
});

test.for(nodes)("a server that is required, on a given MongoDB, uses a custom packager, on %s", async (node) => {
  expect(await runIn(both, [node, "packager.cjs", inject("mongodbUri")])).toBe("device says 4711\n");
});

test("a Vite app queues a post in Chromium, and receives it", async () => {
  const config = { root: join(sdkOnly, "web"), configFile: false, logLevel: "warn" };
  await build(config);
  const site = await preview({ ...config, preview: { host: "127.0.0.1", port: 0 } });
  onTestFinished(() => site.close());
  const { origin } = new URL(site.resolvedUrls.local[0]);
  const { httpUrl, keys } = await serverUntilEnd({ corsOrigins: [origin] });

  const page = await (await (await newProfile())()).newPage();
  await page.goto(`${origin}/#${new URLSearchParams({ url: httpUrl, ...keys })}`);
  await expect.poll(() => page.textContent("output")).toBe("device says 4711");
});

test("the SDK's types check in a strict browser project", () =>
  typeCheck(sdkOnly, "--module", "preserve", "--lib", "es2022,dom", "web/main.ts"));

test("both packages' types check in a strict Node project, imported and required", async () => {
  await cp(join(both, "typed.ts"), join(both, "typed.cts"));
  await typeCheck(both, "--module", "nodenext", "--lib", "es2022", "--types", "node", "typed.ts", "typed.cts");
});
