import { execFile } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { Code } from "@connectrpc/connect";
import { Client, credentials } from "@grpc/grpc-js";
import { service as health } from "grpc-health-check";
import { generate } from "selfsigned";
import { expect, onTestFinished } from "vitest";
import { Outcome } from "../sdk/node.ts";
import { protocols, test } from "./support/box.ts";
import { root } from "./support/cli.ts";
import { openStream } from "./support/stream.ts";

const run = promisify(execFile);

/** `buf curl` is a client that we did not write, and learns the calls by reflection. */
async function bufCurl(server, key, path, ...args) {
  const buf = join(root, "node_modules/@bufbuild/buf/bin/buf");
  const options = [
    "--protocol",
    "grpc",
    "--http2-prior-knowledge",
    "--reflect-header",
    "*",
    "-H",
    `Authorization: Bearer ${key}`,
  ];
  return (await run(process.execPath, [buf, "curl", ...options, ...args, server.grpcUrl + path])).stdout;
}

test("a foreign gRPC client finds the calls by reflection, with a key, and posts", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const { server, device } = box;

  expect(await bufCurl(server, device.key, "", "--list-methods")).toContain("messagebox.v1.MessageService/Subscribe");
  await bufCurl(
    server,
    device.key,
    "/messagebox.v1.MessageService/Post",
    "-d",
    '{"messages":[{"topic":"picks","text":"hi","lifetime":"5s"}]}',
  );
  expect(await box.backend.poll("picks")).toMatchObject([{ body: "hi" }]);
  expect(await bufCurl(server, device.key, "/grpc.health.v1.Health/Check")).toContain("SERVING");
  await expect(bufCurl(server, "wrong", "", "--list-methods")).rejects.toThrow("not authenticated");
});

test("health needs no key, and turns when the server drains", async ({ box }) => {
  const client = new Client(new URL(box.server.grpcUrl).host, credentials.createInsecure());
  onTestFinished(() => client.close());
  const { Watch } = health;
  const statuses = client
    .makeServerStreamRequest(Watch.path, Watch.requestSerialize, Watch.responseDeserialize, { service: "" })
    .on("error", () => {});
  const get = async (path) => (await fetch(box.server.httpUrl + path)).status;

  expect(await once(statuses, "data")).toEqual([{ status: "SERVING" }]);
  expect([await get("/healthz"), await get("/readyz"), await get("/other")]).toEqual([200, 200, 404]);
  box.server.gateway.drain();
  expect([await get("/healthz"), await get("/readyz")]).toEqual([200, 503]);
  const stopped = box.server.stop();
  expect(await once(statuses, "data")).toEqual([{ status: "NOT_SERVING" }]);
  statuses.cancel();
  await stopped;
});

test("with a certificate, both ports speak TLS, and the HTTP port both versions of HTTP", async ({ box }) => {
  const altNames = [{ type: 2, value: "localhost" }];
  const pems = await generate([{ name: "commonName", value: "localhost" }], {
    algorithm: "sha256",
    extensions: [{ name: "subjectAltName", altNames }],
  });
  const { httpUrl, grpcUrl, stop } = await box.addServer({
    tls: { cert: Buffer.from(pems.cert), key: Buffer.from(pems.private) },
  });
  const server = {
    httpUrl: httpUrl.replace("127.0.0.1", "localhost"),
    grpcUrl: grpcUrl.replace("127.0.0.1", "localhost"),
  };
  await box.addTopic("picks", "TO_BACKEND");

  await box.client(box.device.key, { server, tls: { ca: pems.cert } }).post("picks", "grpc");
  for (const httpVersion of ["1.1", "2"]) {
    const client = box.generatedClient(box.device.key, {
      server,
      protocol: "grpc-web",
      httpVersion,
      nodeOptions: { ca: pems.cert },
    });
    await client.post({ messages: [{ topic: "picks", body: { case: "text", value: httpVersion } }] });
  }
  expect(await box.backend.poll("picks", { maxMessages: 9 })).toMatchObject([
    { body: "grpc" },
    { body: "1.1" },
    { body: "2" },
  ]);
  await expect(box.client(box.device.key, { server, retryFor: 0 }).post("picks", "")).rejects.toThrow(
    "self-signed certificate",
  );
  await stop();
});

test("only the configured origins get CORS headers, and by default none", async ({ box }) => {
  const open = await box.addServer({ corsOrigins: ["https://app.example.com"] });
  const preflight = async ({ httpUrl }, origin) => {
    const headers = { origin, "access-control-request-method": "POST" };
    return (await fetch(`${httpUrl}/messagebox.v1.MessageService/Post`, { method: "OPTIONS", headers })).headers;
  };

  const allowed = await preflight(open, "https://app.example.com");
  expect(allowed.get("access-control-allow-origin")).toBe("https://app.example.com");
  expect(allowed.get("access-control-allow-headers")).toContain("Authorization");
  expect((await preflight(open, "https://app.example.com.evil.example")).has("access-control-allow-origin")).toBe(
    false,
  );
  expect((await preflight(box.server, "https://app.example.com")).has("access-control-allow-origin")).toBe(false);
});

test.for(protocols)(
  "over %s, a call's log line and its reply share a correlation id, and no body is logged",
  async (protocol, { box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    const client = box.generatedClient(box.device.key, { protocol });
    const request = { messages: [{ topic: "picks", body: { case: "text", value: "confidential" } }] };
    const echoed = [];
    const note = (headers) => headers.has("x-correlation-id") && echoed.push(headers.get("x-correlation-id"));

    await client.post(request, { headers: { "x-correlation-id": "order-4711" }, onHeader: note, onTrailer: note });
    note(
      (
        await client
          .poll({ topics: ["picks"] }, { headers: { "x-correlation-id": "not plain!" } })
          .catch((error) => error)
      ).metadata,
    );
    expect(echoed).toEqual(["order-4711", expect.stringMatching(/^[0-9a-f]{16}$/)]);
    expect(box.logs.slice(-2)).toMatchObject([
      { call: "Post", correlationId: "order-4711", account: "acme", caller: "scanner", msg: "answered" },
      { call: "Poll", correlationId: echoed[1], code: "PermissionDenied", msg: "refused" },
    ]);
    expect(JSON.stringify(box.logs)).not.toContain("confidential");
  },
);

test.for(protocols)(
  "over %s, a stopping server ends streams and polls, and tells a requester its id",
  async (protocol, { box }) => {
    await box.addTopic("picks", "TO_BACKEND");
    await box.addTopic("stock", "REQUEST");
    const server = await box.addServer();
    const backend = box.generatedClient(box.backend.key, { server, protocol });
    const stream = await openStream(backend, { topics: ["picks"] });
    const poll = backend.poll({ topics: ["picks"], wait: { seconds: 60n } }).catch((error) => error);
    const request = box.generatedClient(box.device.key, { server, protocol }).request({ message: { topic: "stock" } });
    await box.readers(2, server);
    await expect.poll(() => server.engine.watch.size).toBe(1);

    const [ending] = await Promise.all([stream.ending(), server.stop()]);
    expect(ending.message).toContain("stopping");
    expect(await poll).toMatchObject({ code: Code.Unavailable });
    expect(await request).toMatchObject({ outcome: Outcome.PENDING, id: (await box.backend.poll("stock"))[0].id });
  },
);
