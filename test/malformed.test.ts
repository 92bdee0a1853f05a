import { once } from "node:events";
import { connect as connectHttp2 } from "node:http2";
import { connect } from "node:net";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { afterAll, beforeAll, expect, inject, test } from "vitest";
import { AdminService, EndpointService, MailboxService, MessageService } from "../sdk/node.ts";
import { callJson, range } from "./support/box.ts";
import { anyPorts, runCli } from "./support/cli.ts";
import { dropDatabase, newDatabaseUri } from "./support/databases.ts";

// The server is a process of its own with a small heap, so input that makes it grow would end it.

const post = "/messagebox.v1.MessageService/Post";
const mebibyte = 1024 * 1024;
const env = { MESSAGEBOX_MONGODB_URI: newDatabaseUri(inject("mongodbUri")), NODE_OPTIONS: "--max-old-space-size=256" };
let server;
let urls;
let key;

beforeAll(async () => {
  key = (await runCli(["account", "create", "acme"], env).exited).stdout.trim();
  server = runCli(["serve", ...anyPorts], env);
  urls = await server.serving();
  await callJson(urls, key, "CreateTopic", { topic: { name: "picks", direction: "DIRECTION_ANY" } });
});

afterAll(async () => {
  const stillServes = await callJson(urls, key, "Post", { messages: [{ topic: "picks" }] }).catch((error) => error);
  const { code, stderr } = await server.stop();
  await dropDatabase(env.MESSAGEBOX_MONGODB_URI);
  expect(stderr.split("\n").filter((line) => line && !/^\{"level":30,/.test(line))).toEqual([]);
  expect({ stillServes, code }).toMatchObject({ stillServes: { results: [{}] }, code: 0 });
});

function envelope(bytes, flags = 0, length = bytes.length) {
  const head = Buffer.alloc(5, flags);
  head.writeUInt32BE(length, 1);
  return Buffer.concat([head, bytes]);
}

async function overHttp(path, type, body, headers) {
  const response = await fetch(urls.httpUrl + path, {
    method: "POST",
    body,
    headers: { authorization: `Bearer ${key}`, "content-type": type, ...headers },
  });
  return `${response.status} ${await response.text()}`;
}

/** Resolves with the gRPC status. With `end` false the body is left unfinished. */
async function overGrpc(path, body, headers, end = true) {
  const session = connectHttp2(urls.grpcUrl);
  const sent = { ":method": "POST", ":path": path, "content-type": "application/grpc", te: "trailers" };
  const stream = session.request({ ...sent, authorization: `Bearer ${key}`, ...headers }).resume();
  stream[end ? "end" : "write"](body);
  const [response] = await once(stream, "response");
  const trailers = "grpc-status" in response ? response : (await once(stream, "trailers"))[0];
  session.destroy();
  return `${trailers["grpc-status"]} ${decodeURIComponent(trailers["grpc-message"] ?? "")}`;
}

async function overSocket(url, text) {
  const socket = connect(Number(new URL(url).port), "127.0.0.1");
  socket.write(text);
  const [reply] = await Promise.race([once(socket, "data"), once(socket, "end")]);
  socket.destroy();
  return String(reply);
}

test.for(["", "Host: \r\n", "Host: [\r\n", "Host: a b:c\r\n"])(
  "a request with the host header %j gets an error",
  async (host) => {
    for (const version of ["1.0", "1.1"]) {
      const request = `POST ${post} HTTP/${version}\r\n${host}Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}`;
      expect(await overSocket(urls.httpUrl, request)).toMatch(/^HTTP\/1.1 400/);
    }
  },
);

test("bytes that are no protocol at all are turned away on both ports", async () => {
  expect(await overSocket(urls.httpUrl, "\x16\x03\x01 nonsense\r\n\r\n")).toMatch(/^HTTP\/1.1 400/);
  expect(await overSocket(urls.grpcUrl, "GET / HTTP/1.1\r\nHost: x\r\n\r\n")).not.toMatch(/^HTTP/);
});

test("curl's default content type gets a reply that names the right one", async () => {
  expect(await overHttp(post, "application/x-www-form-urlencoded", "{}")).toMatch(/^415 .*application\/json/);
});

test.for([
  ["application/connect+json", {}, /^415 /],
  ["application/grpc-web-text+json", {}, /^415 /],
  ["application/json", { "content-encoding": "br" }, /^501 .*unknown compression/],
  ["application/json", { "connect-timeout-ms": "soon" }, /^400 .*timeout/],
  ["application/grpc-web", { "grpc-encoding": "br" }, /grpc-status: 12/],
  ["application/grpc-web", { "grpc-timeout": "soon" }, /timeout.*grpc-status: 3/s],
])("a post as %s with the headers %j is refused", async ([type, headers, refusal]) => {
  expect(await overHttp(post, type, "{}", headers)).toMatch(refusal);
});

test("an envelope that is no message, or is compressed in an unnamed way, is refused", async () => {
  expect(await overHttp(post, "application/grpc-web", envelope(Buffer.alloc(0), 0x80))).toMatch(/one%20message/);
  expect(await overHttp(post, "application/grpc-web", envelope(gzipSync(""), 1))).toMatch(/is%20compressed/);
});

test("a call that is no POST gets a reply that says so", async () => {
  const response = await fetch(urls.httpUrl + post, { headers: { "content-type": "application/json" } });
  expect(`${response.status} ${await response.text()}`).toMatch(/^405 POST it/);
});

test("a caller without a key is refused before its body has arrived", async () => {
  const head = `POST ${post} HTTP/1.1\r\nHost: x\r\nContent-Type: application/json\r\nContent-Length: 8000000\r\n\r\n{`;
  expect(await overSocket(urls.httpUrl, head)).toMatch(/^HTTP\/1.1 401/);
  expect(await overGrpc(post, envelope(Buffer.alloc(1), 0, 8e6), { authorization: "Bearer wrong" }, false)).toMatch(
    /^16 the key is unknown/,
  );
});

test.for([
  ["{", "JSON"],
  ['{"messages":[{"topic":"picks","body":"misnamed"}]}', 'key "body" is unknown'],
  ['{"messages":[{"topic":"picks","data":"not base64!"}]}', "data"],
  ['{"messages":[{"topic":"picks","text":"a","data":"YQ=="}]}', "multiple times"],
  ['{"messages":[{"topic":"picks","delay":"5m"}]}', "Duration"],
  ['{"messages":[{"topic":{"$ne":""}}]}', "topic"],
  ['{"messages":[{"topic":"picks","text":"\\ud800"}]}', "UTF"],
  [Buffer.from('{"messages":[{"topic":"picks","text":"café"}]}', "latin1"), "not UTF-8"],
  ['{"messages":[]}', "must not be empty"],
  ["[".repeat(100_000), "JSON"],
])("bad JSON, case %#, is refused and names its cause", async ([body, cause]) => {
  const reply = await overHttp(post, "application/json", body);
  expect(reply).toMatch(/^400 /);
  expect(JSON.parse(reply.slice(4)).message).toContain(cause);
});

test("a small request that unpacks to a gigabyte is refused", async () => {
  const bomb = Buffer.concat(range(100).map(() => gzipSync(Buffer.alloc(10 * mebibyte))));

  expect(await overHttp(post, "application/proto", bomb, { "content-encoding": "gzip" })).toMatch(/^429 .*8388608/);
  expect(await overHttp(post, "application/grpc-web", envelope(bomb, 1), { "grpc-encoding": "gzip" })).toMatch(
    /grpc-status: 8/,
  );
  expect(await overGrpc(post, envelope(bomb, 1), { "grpc-encoding": "gzip" })).toMatch(/^8 .*8388608/);
});

test("a request that announces four gigabytes is refused at once", async () => {
  const boast = envelope(Buffer.alloc(10), 0, 2 ** 32 - 1);

  expect(await overHttp(post, "application/grpc-web", boast)).toMatch(/grpc-status: 3/);
  expect(await overGrpc(post, boast, {}, false)).toMatch(/^8 /);
});

test("a request of millions of empty items is refused before they are decoded", async () => {
  const empties = Buffer.alloc(8 * mebibyte - 2, Buffer.of(0x0a, 0));
  const json = `{"messages":[${"{},".repeat(2_500_000)}{}]}`;
  const refused = /fieldsPerCall/;

  expect(await overGrpc(post, envelope(empties))).toMatch(refused);
  expect(await overHttp(post, "application/grpc-web", envelope(empties))).toMatch(refused);
  expect(await overHttp(post, "application/proto", gzipSync(empties), { "content-encoding": "gzip" })).toMatch(refused);
  expect(await overHttp(post, "application/json", json)).toMatch(refused);
});

test("random bytes to any call get an answer, and never a fault", async () => {
  const paths = [MessageService, MailboxService, EndpointService, AdminService].flatMap(({ typeName, methods }) =>
    methods.map(({ name }) => `/${typeName}/${name}`),
  );
  const field = fc
    .tuple(fc.integer({ min: 1, max: 12 }), fc.uint8Array({ maxLength: 8, max: 40 }))
    .map(([number, bytes]) => [number * 8 + 2, bytes.length, ...bytes]);
  const body = fc.oneof(
    fc.uint8Array({ maxLength: 30 }),
    fc.array(field, { maxLength: 4 }).map((fields) => fields.flat()),
  );

  const property = fc.asyncProperty(fc.constantFrom(...paths), body, async (path, bytes) => {
    expect(await overGrpc(path, envelope(Buffer.from(bytes)))).toMatch(/^(0|3|5|6|7|9) /);
    expect(await overHttp(path, "application/proto", Buffer.from(bytes))).toMatch(/^(200|4\d\d) /);
  });
  await fc.assert(property, { numRuns: 500, seed: 8470 });
});
