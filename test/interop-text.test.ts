import { create, toBinary } from "@bufbuild/protobuf";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import { expect } from "vitest";
import { PostRequestSchema } from "../sdk/gen/messagebox/v1/message_service_pb.ts";
import { test, texts } from "./support/box.ts";

test("grpc-web-text takes Base64 in padded pieces, and refuses what is not Base64 or too large", async ({ box }) => {
  await box.addTopic("picks", "TO_BACKEND");
  async function post(body, key = box.device.key) {
    const response = await fetch(`${box.server.httpUrl}/messagebox.v1.MessageService/Post`, {
      method: "POST",
      headers: { authorization: `Bearer ${key}`, "content-type": "application/grpc-web-text" },
      body,
    });
    expect(response.headers.get("content-type")).toBe("application/grpc-web-text+proto");
    return decodeURIComponent(
      (await response.text())
        .match(/[^=]+=*/g)
        .map(atob)
        .join("")
        .replace(/^.*?(?=grpc-)/s, ""),
    );
  }
  const request = create(PostRequestSchema, { messages: [{ topic: "picks", body: { case: "text", value: "4711" } }] });
  const bytes = Buffer.from(encodeEnvelope(0, toBinary(PostRequestSchema, request)));
  const pieces = [bytes.subarray(0, 1), bytes.subarray(1, 3), bytes.subarray(3)].map((part) => part.toString("base64"));

  expect(await post(pieces.join(""))).toContain("grpc-status: 0");
  expect(await post(pieces.join(""), "stranger")).toContain("grpc-status: 16");
  for (const body of [bytes, "AAA", "A===", "AA=A", "AAAA\nAAA"]) expect(await post(body)).toContain("must be Base64");
  expect(await post("AA==".repeat(10_001))).toContain("padded pieces");
  expect(await post("A".repeat(12 * 2 ** 20))).toContain("callBytes");
  expect(texts(await box.backend.poll("picks", { maxMessages: 9 }))).toEqual(["4711"]);
});
