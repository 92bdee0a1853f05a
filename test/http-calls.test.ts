import { once } from "node:events";
import { connect } from "node:net";
import { compressionGzip } from "@connectrpc/connect-node";
import { expect } from "vitest";
import { test } from "./support/box.ts";
import { openStream } from "./support/stream.ts";

const variants = ["grpc-web", "connect"].flatMap((protocol) =>
  [true, false].map((useBinaryFormat) => ({ protocol, useBinaryFormat })),
);
const path = "/messagebox.v1.MessageService";

test.for(variants)("with %j, large requests, replies and frames travel compressed", async (variant, { box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const counts = { compress: 0, decompress: 0 };
  const counted = (way) => (bytes, limit) => {
    counts[way] += 1;
    return compressionGzip[way](bytes, limit);
  };
  const gzip = { name: "gzip", compress: counted("compress"), decompress: counted("decompress") };
  const options = { ...variant, sendCompression: gzip, acceptCompression: [gzip] };
  const [device, backend] = [box.device, box.backend].map(({ key }) => box.generatedClient(key, options));
  const body = { case: "text", value: "pick ".repeat(1000) };

  await device.post({ messages: [1, 2].map(() => ({ topic: "picks", body })) });
  expect(counts).toEqual({ compress: 1, decompress: 0 });
  expect((await backend.poll({ topics: ["picks"] })).deliveries).toMatchObject([{ message: { body } }]);
  expect(counts).toEqual({ compress: 1, decompress: 1 });
  expect(await (await openStream(backend, { topics: ["picks"] })).take(1)).toMatchObject([{ message: { body } }]);
  expect(counts).toEqual({ compress: 1, decompress: 2 });
});

test("a poll ends at its client's deadline, even if the client stays", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  const poll = (timeoutMs) =>
    fetch(`${box.server.httpUrl}${path}/Poll`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${box.backend.key}`,
        "content-type": "application/json",
        "connect-timeout-ms": timeoutMs,
      },
      body: JSON.stringify({ topics: ["picks"], wait: "60s" }),
    }).then((response) => response.json());

  const patient = poll("9999999999");
  await box.readers(1);
  expect(await poll("20")).toMatchObject({ code: "canceled" });
  await box.device.post("picks", "4711");
  expect(await patient).toMatchObject({ deliveries: [{ message: { text: "4711" } }] });
});

test("a stream whose client has left is let go", async ({ box }) => {
  const socket = connect(Number(new URL(box.server.httpUrl).port), "127.0.0.1");
  const body = '\0\0\0\0\r{"feed":true}';
  socket.write(
    `POST ${path}/Subscribe HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer ${box.device.key}\r\n` +
      `Content-Type: application/connect+json\r\nContent-Length: ${body.length}\r\n\r\n${body}`,
  );
  await once(socket, "data");
  expect(box.server.gateway.openCalls).toBe(1);

  socket.destroy();
  await expect.poll(() => box.server.gateway.openCalls).toBe(0);
});
