import type { DescMethod, Message } from "@bufbuild/protobuf";
import type { Server, ServerUnaryCall, ServerWritableStream, sendUnaryData } from "@grpc/grpc-js";
import { Cancellation } from "../rpc/cancellation.ts";
import { clientLeft, type Gateway, type Incoming } from "../rpc/gateway.ts";
import { pathOf } from "../rpc/handlers.ts";
import { decode, encode } from "./codec.ts";
import { textOf, toStatus } from "./grpc-metadata.ts";

export function mountCalls(server: Server, gateway: Gateway): void {
  for (const method of gateway.services.flatMap((service) => service.methods)) {
    const path = pathOf(method);
    const serialize = (reply: Message): Buffer => encode(method.output, reply, "binary");
    // Decoded in the handler, because grpc-js would report a malformed request as an internal error.
    const keep = (bytes: Buffer): Buffer => bytes;
    if (method.methodKind === "unary") server.register(path, unary(gateway, method), serialize, keep, "unary");
    else server.register(path, streaming(gateway, method), serialize, keep, "serverStream");
  }
}

function unary(gateway: Gateway, method: DescMethod) {
  return async (call: ServerUnaryCall<Buffer, Message>, respond: sendUnaryData<Message>): Promise<void> => {
    const incoming = toIncoming(method, call);
    try {
      respond(null, await gateway.unary(incoming, decode(method.input, call.request, "binary")));
    } catch (error) {
      respond(toStatus(error));
    }
  };
}

function streaming(gateway: Gateway, method: DescMethod) {
  return async (call: ServerWritableStream<Buffer, Message>): Promise<void> => {
    const incoming = toIncoming(method, call);
    // Waits for each frame to leave. The stream's own back-pressure counts frames, and would let 16 large ones pile up.
    const send = (frame: Message) => new Promise((resolve) => call.write(frame, resolve));
    try {
      await gateway.stream(incoming, decode(method.input, call.request, "binary"), send);
    } catch (error) {
      call.emit("error", toStatus(error));
    }
  };
}

function toIncoming(
  method: DescMethod,
  call: ServerUnaryCall<Buffer, Message> | ServerWritableStream<Buffer, Message>,
): Incoming {
  const cancellation = new Cancellation();
  if (call.cancelled) cancellation.cancel(clientLeft);
  else call.once("cancelled", () => cancellation.cancel(clientLeft));
  const { metadata } = call;
  return {
    method,
    cancellation,
    address: () => call.getPeer().replace(/:\d+$/, ""),
    header: (name) => textOf(metadata, name),
    requestBytes: call.request.length,
  };
}
