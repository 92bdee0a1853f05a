import { once } from "node:events";
import { readFile, rm } from "node:fs/promises";
import { createServer } from "node:http";
import { extname, join } from "node:path";
import { chromium } from "playwright-core";
import { onTestFinished } from "vitest";
import { findChromium } from "../support/chromium.ts";
import { root, scratchFolder } from "../support/cli.ts";

/** Chromium maps it to loopback. Unlike `localhost`, it is no secure context. */
const host = "scanner.test";
const types = { ".html": "text/html", ".js": "text/javascript" };

/** Serves the SDK's folder, and an empty page at its root. Gives the origin. */
export async function serveSdk() {
  const site = createServer(async (request, response) => {
    const { pathname } = new URL(request.url, `http://${host}`);
    const body = pathname === "/" ? "<!doctype html>" : await readFile(join(root, "sdk", pathname)).catch(() => {});
    response.writeHead(body ? 200 : 404, { "content-type": types[extname(pathname)] ?? "text/html" }).end(body);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void site.close().closeAllConnections());
  return `http://${host}:${site.address().port}`;
}

/** Gives a function that starts Chromium, each time on the same profile. */
export async function newProfile() {
  const folder = await scratchFolder();
  const contexts = [];
  onTestFinished(async () => {
    for (const context of contexts) await context.close();
    await rm(folder, { recursive: true, maxRetries: 10 });
  });
  return async () => {
    const context = await chromium.launchPersistentContext(folder, {
      executablePath: await findChromium(),
      args: [`--host-resolver-rules=MAP ${host} 127.0.0.1`, "--no-proxy-server"],
    });
    contexts.push(context);
    return context;
  };
}

/** `kill -9` for each of the browser's processes. */
export async function kill(context) {
  const session = await context.browser().newBrowserCDPSession();
  const { processInfo } = await session.send("SystemInfo.getProcessInfo");
  const closed = once(context, "close");
  for (const { id } of processInfo) {
    try {
      process.kill(id, "SIGKILL");
    } catch (error) {
      if (error.code !== "ESRCH") throw error;
    }
  }
  await closed;
}

/** Runs in a page: takes away what has come to the language and the platform since Chromium 77, and streams. */
export function makeOld() {
  const typedArray = Object.getPrototypeOf(Uint8Array);
  const lists = "at findLast findLastIndex toReversed toSorted toSpliced with";
  const missing = [
    [
      globalThis,
      "ReadableStream TransformStream structuredClone WeakRef FinalizationRegistry AggregateError reportError Iterator CompressionStream DecompressionStream",
    ],
    [Response.prototype, "body bytes"],
    [Crypto.prototype, "randomUUID"],
    [AbortSignal, "abort any timeout"],
    [AbortSignal.prototype, "reason throwIfAborted"],
    [Array, "fromAsync"],
    [Array.prototype, lists],
    [typedArray.prototype, lists],
    [Uint8Array, "fromBase64 fromHex"],
    [Uint8Array.prototype, "toBase64 toHex setFromBase64 setFromHex"],
    [ArrayBuffer.prototype, "resize transfer transferToFixedLength"],
    [String.prototype, "at replaceAll isWellFormed toWellFormed"],
    [Object, "hasOwn groupBy"],
    [Map, "groupBy"],
    [Map.prototype, "getOrInsert getOrInsertComputed"],
    [Set.prototype, "union intersection difference symmetricDifference isSubsetOf isSupersetOf isDisjointFrom"],
    [Promise, "any try withResolvers"],
    [Iterator.prototype, "map filter take drop flatMap reduce toArray forEach some every find"],
    [URL, "canParse parse"],
    [Headers.prototype, "getSetCookie"],
    [Element.prototype, "replaceChildren"],
  ];
  for (const [owner, names] of missing) for (const name of names.split(" ")) delete owner[name];
}
