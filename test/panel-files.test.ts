import { once } from "node:events";
import { readFile, rm } from "node:fs/promises";
import { get } from "node:http";
import { connect } from "node:http2";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { generate } from "selfsigned";
import { expect, onTestFinished } from "vitest";
import { test } from "./support/box.ts";
import { anyPorts, root, runCli, scratchFolder } from "./support/cli.ts";
import { dropDatabase, newDatabaseUri } from "./support/databases.ts";

/** Sends the path as it is, where `fetch` would tidy it. */
async function statusOf({ httpUrl }, path, headers) {
  const [response] = await once(get(httpUrl, { path, headers }), "response");
  response.resume();
  return response.statusCode;
}

test.for(["/", "/device.html"])(
  "%s has a strict policy, and names only files of its own server",
  async (path, { box }) => {
    const page = await fetch(box.server.httpUrl + path);
    const policy = page.headers.get("content-security-policy");
    expect(policy).toMatch(/^default-src 'none'; script-src 'self'; style-src 'self';/);
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
    expect(Object.fromEntries(page.headers)).toMatchObject({
      "cache-control": "no-cache",
      "x-content-type-options": "nosniff",
    });

    const files = [...(await page.text()).matchAll(/(?:src|href)="(.*?)"/g)].map(([, file]) => file);
    expect(files.length).toBeGreaterThan(2);
    for (const file of files) {
      expect(file).toMatch(/^\.\/assets\//);
      const { status, headers } = await fetch(new URL(file, page.url), { method: "HEAD" });
      expect([status, headers.get("cache-control")]).toEqual([200, expect.stringContaining("immutable")]);
    }
    expect(await statusOf(box.server, path, { "if-none-match": page.headers.get("etag") })).toBe(304);
  },
);

test("nothing outside the panel's folder is served, and odd requests get an answer", async ({ box }) => {
  for (const path of ["/../../package.json", "/%2e%2e/server/start.js", "/assets", "/assets/", "/%", "/%00"]) {
    expect([path, await statusOf(box.server, path)]).toEqual([path, 404]);
  }
  expect((await fetch(box.server.httpUrl, { method: "POST" })).status).toBe(404);
  expect(await statusOf(box.server, "http://[/")).toBe(400);
  expect(await statusOf(box.server, "/", { range: "bytes=9-2" })).toBe(200);
  expect(await statusOf(box.server, "/", { "if-match": '"other"' })).toBe(412);
});

test("with TLS the panel is served over HTTP/2, compressed", async ({ box }) => {
  const extensions = [{ name: "subjectAltName", altNames: [{ type: 7, ip: "127.0.0.1" }] }];
  const pems = await generate([{ name: "commonName", value: "panel" }], { algorithm: "sha256", extensions });
  const { httpUrl } = await box.addServer({ tls: { cert: Buffer.from(pems.cert), key: Buffer.from(pems.private) } });
  const session = connect(httpUrl, { ca: pems.cert });
  onTestFinished(() => session.destroy());

  const stream = session.request({ ":path": "/device.html", "accept-encoding": "gzip" });
  const [headers] = await once(stream, "response");
  expect(headers).toMatchObject({ ":status": 200, "content-encoding": "gzip", vary: "Accept-Encoding" });
  expect(gunzipSync(await buffer(stream))).toEqual(await readFile(join(root, "dist/panel/device.html")));
});

test("dev prints a link with the admin key in its fragment, and the key nowhere else", async () => {
  const [dataDir, mongodbUri] = [await scratchFolder(), newDatabaseUri()];
  const dev = runCli(["dev", "--data-dir", dataDir, ...anyPorts], { MESSAGEBOX_MONGODB_URI: mongodbUri });
  onTestFinished(async () => {
    await dev.stop();
    await Promise.all([dropDatabase(mongodbUri), rm(dataDir, { recursive: true })]);
  });
  const { httpUrl } = await dev.serving();
  const { admin } = JSON.parse(await readFile(join(dataDir, "credentials.json"), "utf8"));

  const { stdout, stderr } = await dev.stop();
  expect((stdout + stderr).match(/\S*mbx_\S*/g)).toEqual([`${httpUrl}/#key=${admin}`]);
});
