import { join } from "node:path";
import { build } from "esbuild";
import { beforeAll, expect } from "vitest";
import { newProfile, serveSdk } from "../browser/device-pages.ts";
import { texts } from "../support/box.ts";
import { enrollmentCode, test } from "../support/device.ts";
import { buf, documented, findGrpcurl, run, runStreaming, scratchUntilEnd, startNginx } from "./programs.ts";

const service = "messagebox.v1.MessageService";
const routes = { directly: (server) => server, "through nginx": startNginx };
let grpcurl;

beforeAll(async () => {
  grpcurl = await findGrpcurl();
}, 600_000);

test.beforeEach(({ box }) => box.addTopic("notes", "ANY").then(() => {}));

/** `command` gives the program and its arguments for a call. */
async function streamPostAndAck(box, command) {
  const call = async (name, request) => JSON.parse(await run(...command(name, JSON.stringify(request))));
  const frames = runStreaming(...command("Subscribe", '{"topics":["notes"]}'));
  await expect.poll(frames).toEqual([{}]);

  const { results } = await call("Post", { messages: [{ topic: "notes", text: "grüß dich" }] });
  await expect
    .poll(frames)
    .toMatchObject([{}, { deliveries: [{ message: { id: results[0].id, text: "grüß dich" } }] }]);
  await call("Ack", { receipts: [frames()[1].deliveries[0].receipt] });
  expect(await box.stateOf(results[0].id)).toBe("ACKED");
  await expect(call("Post", { messages: [{ topic: "nowhere" }] })).rejects.toThrow("there is no topic");
}

for (const [route, reach] of Object.entries(routes)) {
  test(`grpcurl finds the calls by reflection, streams, posts and acks, ${route}`, async ({ box }) => {
    const { host } = new URL((await reach(box.server)).grpcUrl);
    const flags = ["-plaintext", "-H", `Authorization: Bearer ${box.backend.key}`];
    expect(await run(grpcurl, [...flags, host, "list"])).toContain(service);
    await streamPostAndAck(box, (name, request) => [grpcurl, [...flags, "-d", request, host, `${service}/${name}`]]);
  });

  test(`Python's grpcio streams a 1 MiB message, acks it, and reads a refused batch, ${route}`, async ({ box }) => {
    const descriptors = join(await scratchUntilEnd(), "descriptors.binpb");
    await run(buf, ["build", "--as-file-descriptor-set", "--output", descriptors]);
    const { host } = new URL((await reach(box.server)).grpcUrl);

    // Debian's own Python, for which its packages are installed.
    const seen = JSON.parse(
      await run("/usr/bin/python3", ["test/interop/worker.py", host, box.backend.key, descriptors]),
    );
    expect(seen).toMatchObject({ first: 0, intact: true, refusal: "NOT_FOUND" });
    expect(await box.stateOf(seen.id)).toBe("ACKED");
  });

  test(`Google's grpc-web posts in both its modes, and streams in text mode, ${route}`, async ({ box }) => {
    const origin = await serveSdk();
    const { httpUrl: url } = await reach(await box.addServer({ corsOrigins: [origin] }));
    const bundle = await build({
      entryPoints: [join(import.meta.dirname, "grpc-web-page.js")],
      bundle: true,
      write: false,
    });
    const page = await (await (await newProfile())()).newPage();
    await page.goto(origin);
    await page.addScriptTag({ content: bundle.outputFiles[0].text });
    await page.evaluate(
      (settings) => {
        const [text, binary] = ["text", "binary"].map((format) => clientOf({ ...settings, format }));
        Object.assign(window, { clients: { text, binary }, received: [], endings: [] });
        const stream = text.stream("subscribe", { topics: ["notes"] });
        stream.on("data", ({ deliveries }) => received.push(deliveries.map(({ message }) => message.body.value)));
        stream.on("error", ({ code }) => endings.push(code));
      },
      { url, key: box.backend.key },
    );
    const post = (format, topic, value) =>
      page.evaluate(
        ([format, message]) =>
          clients[format].call("post", { messages: [message] }).then(
            ({ results }) => results.length,
            ({ code }) => `code ${code}`,
          ),
        [format, { topic, body: { case: "text", value } }],
      );
    const received = () => page.evaluate("received.flat()");

    await expect.poll(() => page.evaluate("received")).toEqual([[]]);
    // Of each length that Base64 pads differently, and one that arrives in many pieces.
    const bodies = ["a", "ab", "abc", "é".repeat(300_000)];
    for (const [index, body] of bodies.entries()) {
      expect(await post(index === 0 ? "binary" : "text", "notes", body)).toBe(1);
      await expect.poll(async () => (await received())[index] === body).toBe(true);
    }
    expect([await post("text", "nowhere", ""), await post("binary", "nowhere", "")]).toEqual(["code 5", "code 5"]);
    await box.admin.call("RevokeKey", { name: "erp" });
    await expect.poll(() => page.evaluate("endings")).toContain(16);
  });
}

test.for(["grpc", "grpcweb", "connect"])("buf curl streams, posts and acks over %s", async (protocol, { box }) => {
  const { grpcUrl, httpUrl } = box.server;
  const flags = ["curl", "--protocol", protocol, "--schema", "proto", "-H", `Authorization: Bearer ${box.backend.key}`];
  const [url, ...more] = protocol === "grpc" ? [grpcUrl, "--http2-prior-knowledge"] : [httpUrl];
  await streamPostAndAck(box, (name, request) => [
    buf,
    [...flags, ...more, "-d", request, `${url}/${service}/${name}`],
  ]);
});

test("through nginx a device streams, and a 1 MiB message passes both ways", async ({ box, rig }) => {
  rig.proxy.target = (await startNginx(box.server)).httpUrl;
  const device = await rig.open();
  await device.subscribe("jobs", (job) => device.post("picks", job.bytes())).ready;

  await box.backend.post("jobs", new Uint8Array(2 ** 20));
  expect((await box.backend.poll("picks", { wait: "1m" }))[0].bytes()).toHaveLength(2 ** 20);
  expect(rig.proxy.count("Poll")).toBe(0);
});

test("the curl commands in the docs enrol, post once, and ack", async ({ box, rig, clock }) => {
  const env = { URL: box.server.httpUrl, CODE: await enrollmentCode(box) };
  const printing = run("bash", ["-euo", "pipefail", "-c", await documented("sh")], env);
  await Promise.race([printing, box.readers(1)]);
  const { id } = await box.backend.send("tc52-0042", "aisle 7");

  expect(await printing).toContain('"duplicate":true');
  const arrived = await rig.arrivals();
  expect(texts(arrived)).toEqual(["4711"]);
  expect(arrived[0].createTime.getTime()).toBe(clock.now() - 600_000);
  expect(await box.stateOf(id)).toBe("ACKED");
});
