import { once } from "node:events";
import { createServer } from "node:http";
import { build } from "esbuild";
import { chromium } from "playwright-core";
import { afterAll, beforeAll, expect } from "vitest";
import { deferred, test } from "../support/box.ts";
import { findChromium } from "../support/chromium.ts";
import { root } from "../support/cli.ts";

const html = `<!doctype html>
<meta charset="utf-8"><title>Scanner</title>
<input id="scan"><button id="post">Post</button><button id="ask">Ask</button>
<output id="status"></output><ul id="jobs"></ul>
<script type="module" src="/page.js"></script>`;

const script = `
  import { connect } from "@messagebox/sdk";
  const box = connect({ ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))), retryFor: 0 });
  const $ = (id) => document.getElementById(id);
  const show = (promise) => promise.catch((error) => error.reason).then((text) => ($("status").value = text));

  $("post").onclick = () => show(box.post("picks", new TextEncoder().encode($("scan").value)).then(() => "posted"));
  $("ask").onclick = () => show(box.request("stock", { sku: $("scan").value }).then((response) => response.json().left + " left"));
  const jobs = box.subscribe("jobs", (job) => $("jobs").append(Object.assign(document.createElement("li"), { textContent: job.text() })));
  show(jobs.ready.then(() => "subscribed"));
`;

let browser;
let site;
let origin;

beforeAll(async () => {
  // For the browser platform a bundle fails on any import of a Node module.
  const bundle = await build({
    stdin: { contents: script, resolveDir: root },
    bundle: true,
    platform: "browser",
    format: "esm",
    write: false,
  });
  site = createServer((request, response) => {
    const [type, body] =
      request.url === "/page.js" ? ["text/javascript", bundle.outputFiles[0].text] : ["text/html", html];
    response.writeHead(200, { "content-type": type }).end(body);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  origin = `http://localhost:${site.address().port}`;
  browser = await chromium.launch({ executablePath: await findChromium() });
});

afterAll(async () => {
  await browser?.close();
  site?.close();
});

async function openPage(box, server) {
  for (const [name, direction] of Object.entries({ picks: "TO_BACKEND", jobs: "TO_DEVICE", stock: "REQUEST" })) {
    await box.addTopic(name, direction);
  }
  const page = await browser.newPage();
  const contentTypes = new Set();
  page.on("request", (request) => request.method() === "POST" && contentTypes.add(request.headers()["content-type"]));
  await page.goto(`${origin}/#${new URLSearchParams({ url: server.httpUrl, key: box.device.key })}`);
  await page.fill("#scan", "Ä-4711");
  return { page, contentTypes, status: () => page.textContent("#status") };
}

test("a page on another origin posts, subscribes and requests over gRPC-web", async ({ box }) => {
  const { page, contentTypes, status } = await openPage(box, await box.addServer({ corsOrigins: [origin] }));
  await expect.poll(status).toBe("subscribed");
  const pick = deferred();
  box.backend.subscribe("picks", pick.resolve);
  box.backend.respond("stock", (request) => ({ left: request.json().sku.length }));

  await page.click("#post");
  await expect.poll(status).toBe("posted");
  expect(await pick).toMatchObject({ sender: "scanner", body: new TextEncoder().encode("Ä-4711") });

  const { id } = await box.backend.post("jobs", "<b>aisle 7</b>");
  await expect.poll(() => page.locator("#jobs li").allTextContents()).toEqual(["<b>aisle 7</b>"]);
  await expect.poll(() => box.stateOf(id)).toBe("ACKED");

  await page.click("#ask");
  await expect.poll(status).toBe("6 left");
  expect([...contentTypes]).toEqual(["application/grpc-web+proto"]);

  await box.admin.call("DisableKey", { name: "scanner" });
  await page.click("#post");
  await expect.poll(status).toBe("UNAUTHENTICATED");
  await page.close();
});

test("a page on an origin that the server does not list cannot post", async ({ box }) => {
  const { page, status } = await openPage(box, box.server);

  await page.click("#post");
  await expect.poll(status).toBe("UNAVAILABLE");
  expect(await box.backend.poll("picks")).toEqual([]);
  await page.close();
});
