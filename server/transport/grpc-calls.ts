import { type DescMethod, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import type { Server, ServerUnaryCall, ServerWritableStream, sendUnaryData } from "@grpc/grpc-js";
import { attempt, invalid } from "../base/refusal.ts";
import { clientLeft, type Gateway, type Incoming } from "../rpc/gateway.ts";
import { pathOf } from "../rpc/handlers.ts";
import { checkFieldCount } from "./field-count.ts";

import { textOf, toStatus } from "./grpc-metadata.ts";

export function mountCalls(server: Server, gateway: Gateway): void {
  for (const method of gateway.services.flatMap((service) => service.methods)) {
    const path = pathOf(method);
    const encode = (reply: Message): Buffer => {
      const { buffer, byteOffset, byteLength } = toBinary(method.output, reply);
      return Buffer.from(buffer, byteOffset, byteLength);
    };
    // Decoded in the handler, because grpc-js would report a malformed request as an internal error.
    const keep = (bytes: Buffer): Buffer => bytes;
    if (method.methodKind === "unary") server.register(path, unary(gateway, method), encode, keep, "unary");
    else server.register(path, streaming(gateway, method), encode, keep, "serverStream");
  }
}

function unary(gateway: Gateway, method: DescMethod) {
  return async (call: ServerUnaryCall<Buffer, Message>, respond: sendUnaryData<Message>): Promise<void> => {
    const incoming = toIncoming(method, call);
    try {
      respond(null, await gateway.unary(incoming, decode(method, call.request)));
    } catch (error) {
      respond(toStatus(error));
    }
  };
}

function streaming(gateway: Gateway, method: DescMethod) {
  return async (call: ServerWritableStream<Buffer, Message>): Promise<void> => {
    const incoming = toIncoming(method, call);
    const { signal } = incoming.controller;
    try {
      for await (const frame of gateway.stream(incoming, decode(method, call.request))) {
        await send(call, frame, signal);
      }
    } catch (error) {
      call.emit("error", toStatus(error));
    }
  };
}

/** Waits for each frame to leave. The stream's own back-pressure counts frames, and would let 16 large ones pile up. */
function send(call: ServerWritableStream<Buffer, Message>, frame: Message, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const done = (): void => {
      signal.removeEventListener("abort", done);
      resolve();
    };
    signal.addEventListener("abort", done);
    call.write(frame, done);
    if (signal.aborted) done();
  });
}

function toIncoming(
  method: DescMethod,
  call: ServerUnaryCall<Buffer, Message> | ServerWritableStream<Buffer, Message>,
): Incoming {
  const controller = new AbortController();
  if (call.cancelled) controller.abort(clientLeft);
  else call.once("cancelled", () => controller.abort(clientLeft));
  const { metadata } = call;
  return {
    method,
    controller,
    address: call.getPeer().replace(/:\d+$/, ""),
    header: (name) => textOf(metadata, name),
    requestBytes: call.request.length,
  };
}

function decode(method: DescMethod, bytes: Buffer): Message {
  checkFieldCount(method.input, bytes, "binary");
  const request = attempt(() => fromBinary(method.input, bytes, { readUnknownFields: false }));
  if (request instanceof Error) throw invalid(`the request is not a valid ${method.input.name}: ${request.message}`);
  return request;
}
