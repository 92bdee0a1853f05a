import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { SaxesParser } from "saxes";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished } from "vitest";
import { range, test } from "./support/box.ts";
import { anyPorts, runCli, scratchFolder } from "./support/cli.ts";
import { startListener, statusOf } from "./support/listener.ts";

const nasty = " </text>]]><!-- & \"' \r\nX-Injected: 1\t🚜,=% ";
const control = "bell\u0007 and \uFFFF";
const binary = Uint8Array.from(range(256));
const labels = {
  type: nasty,
  ref: control,
  group: nasty,
  record: nasty,
  tags: [nasty, "b"],
  headers: { [nasty]: control },
};

/** The verified requests in which a packager sends these bodies. */
async function packaged(box, packager, bodies, count, options = labels) {
  const mock = await startListener();
  await box.addTopic("picks", "TO_BACKEND");
  await Promise.all(bodies.map((body) => box.device.post("picks", body, options)));
  const { secret } = await box.addListener("hook", { topic: "picks", url: mock.url, packager, maxInFlight: 1 });
  await mock.hasRequests(count);
  for (const { body, headers } of mock.requests) new Webhook(secret).verify(body, headers, { jsonParse: false });
  return mock.requests;
}

/** Each message as the list of its innermost elements, by a strict parser. */
function parseXml(xml) {
  const messages = [];
  let text = "";
  const parser = new SaxesParser();
  parser.on("opentag", ({ name }) => {
    if (name === "message") messages.push([]);
    text = "";
  });
  parser.on("text", (more) => (text += more));
  parser.on("closetag", ({ name, attributes }) => {
    const bytes = Buffer.from(text, attributes.encoding ?? "utf8");
    if (!["messages", "message", "header"].includes(name))
      messages.at(-1).push([name, name === "data" ? bytes : String(bytes)]);
  });
  parser.write(xml).close();
  return messages;
}

test("JSON carries every field, and binary bodies as Base64", async ({ box }) => {
  const [{ messages }] = await packaged(box, "json", [nasty, binary], 1);

  expect(messages).toMatchObject([
    { ...labels, topic: "picks", sender: "scanner", attempt: 1, postTime: expect.stringMatching(/Z$/), text: nasty },
    { data: Buffer.from(binary).toString("base64") },
  ]);
});

test("in XML users' text stays text, even what XML cannot hold", async ({ box }) => {
  const [{ body, headers }] = await packaged(box, "xml", [nasty, control, binary, "", undefined], 1);
  const messages = parseXml(String(body));

  expect(headers["content-type"]).toBe("application/xml; charset=utf-8");
  expect(messages.map((fields) => fields.at(-1))).toEqual([
    ["text", nasty],
    ["text", control],
    ["data", Buffer.from(binary)],
    ["text", ""],
    ["value", control],
  ]);
  expect(messages[0]).toEqual(
    expect.arrayContaining([
      ["type", nasty],
      ["ref", control],
      ["tag", nasty],
      ["name", nasty],
      ["sender", "scanner"],
    ]),
  );
});

test("raw sends each body byte for byte, with its fields in headers that stay text", async ({ box }) => {
  const requests = await packaged(box, "raw", ["🚜", binary, undefined], 3);

  expect(requests.map(({ body, headers }) => [body, headers["content-type"]])).toEqual([
    [Buffer.from("🚜"), "text/plain; charset=utf-8"],
    [Buffer.from(binary), "application/octet-stream"],
    [Buffer.alloc(0), "application/octet-stream"],
  ]);
  const [{ headers }] = requests;
  expect(headers).not.toHaveProperty("x-injected");
  expect(decodeURIComponent(headers["messagebox-type"])).toBe(nasty);
  expect(headers["messagebox-tags"].split(",").map(decodeURIComponent)).toEqual(labels.tags);
  expect(Object.fromEntries(new URLSearchParams(headers["messagebox-headers"]))).toEqual(labels.headers);
  expect(headers).toHaveProperty("messagebox-post-time");
});

test.for([
  ["image/jpeg", "image/jpeg"],
  ["text/html\r\nX-Injected: 1", "application/octet-stream"],
])("raw takes the message's content type %j only if it is one", async ([given, sent], { box }) => {
  const [{ headers }] = await packaged(box, "raw", [binary], 1, { headers: { "Content-Type": given } });
  expect(headers["content-type"]).toBe(sent);
});

test("a deployment adds a packager as a module, and only servers that have it send with it", async ({
  liveBox: box,
}) => {
  const folder = await scratchFolder();
  const [good, bad] = [join(folder, "lines.mjs"), join(folder, "bad.mjs")];
  const pack = `(messages) => {
    if (messages[0].body === "throw") throw new Error("no such field");
    return { contentType: "text/plain", body: messages.map(({ body }) => body).join("\\n") };
  }`;
  await writeFile(good, `export default { name: "lines", pack: ${pack} };`);
  await writeFile(bad, "export const name = 1;");
  const serve = (file) =>
    runCli(["serve", ...anyPorts, "--packager", file], {
      MESSAGEBOX_MONGODB_URI: box.mongodbUri,
      MESSAGEBOX_LISTENER_ALLOW: "127.0.0.0/8",
    });
  expect(await serve(bad).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("must have a default export"),
  });
  const server = serve(good);
  onTestFinished(() => rm(folder, { recursive: true }));

  try {
    const mock = await startListener();
    await box.addTopic("picks", "TO_BACKEND");
    await Promise.all(["a", "b"].map((body) => box.device.post("picks", body)));
    box.admin = box.client(box.admin.key, { server: await server.serving() });
    await box.addListener("hook", { topic: "picks", url: mock.url, packager: "lines" });
    await mock.hasRequests(1);
    expect(String(mock.requests[0].body)).toBe("a\nb");

    await box.device.post("picks", "throw");
    await expect
      .poll(() => statusOf(box, "hook"))
      .toMatchObject({ lastError: "the packager failed: no such field", backlog: 1 });
  } finally {
    await server.stop();
  }
});
