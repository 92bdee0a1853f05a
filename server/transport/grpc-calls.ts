import { type DescMethod, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import { setTrailerStatus } from "@connectrpc/connect/protocol-grpc";
import {
  Metadata,
  type Server,
  ServerInterceptingCall,
  type ServerInterceptor,
  type ServerUnaryCall,
  type ServerWritableStream,
  type StatusObject,
  type sendUnaryData,
} from "@grpc/grpc-js";
import { attempt, invalid } from "../base/refusal.ts";
import { toConnectError } from "../rpc/errors.ts";
import { clientLeft, correlationHeader, correlationIdFrom, type Gateway, type Incoming } from "../rpc/gateway.ts";
import { checkFieldCount } from "./field-count.ts";

const detailsHeader = "grpc-status-details-bin";

/** Holds back a call's body until its key is checked, and gives the call its correlation id. */
export function checkKeyFirst(gateway: Gateway): ServerInterceptor {
  return ({ path }, call) => {
    if (path.startsWith("/grpc.health.v1.Health/")) return new ServerInterceptingCall(call);
    let correlationId = "";
    const withId = (metadata: Metadata): Metadata => {
      metadata.set(correlationHeader, correlationId);
      return metadata;
    };
    const intercepted: ServerInterceptingCall = new ServerInterceptingCall(call, {
      start: (listen) =>
        listen({
          onReceiveMetadata(metadata, next) {
            correlationId = correlationIdFrom(metadata.get(correlationHeader)[0]);
            gateway.admit(textOf(metadata, "authorization"), path.slice(path.lastIndexOf("/") + 1), correlationId).then(
              () => next(withId(metadata)),
              (error: unknown) => intercepted.sendStatus(toStatus(error)),
            );
          },
        }),
      sendStatus: (status, next) => next({ ...status, metadata: withId(status.metadata ?? new Metadata()) }),
    });
    return intercepted;
  };
}

export function mountCalls(server: Server, gateway: Gateway): void {
  for (const method of gateway.services.flatMap((service) => service.methods)) {
    const path = `/${method.parent.typeName}/${method.name}`;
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
      const reply = await gateway.unary(incoming, decode(method, call.request));
      // grpc-js says "cancelled" after success too, and aborting costs more than a small call.
      call.removeAllListeners("cancelled");
      respond(null, reply);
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
    authorization: textOf(metadata, "authorization"),
    correlationId: textOf(metadata, correlationHeader) ?? "",
  };
}

function decode(method: DescMethod, bytes: Buffer): Message {
  checkFieldCount(method.input, bytes, "binary");
  const request = attempt(() => fromBinary(method.input, bytes, { readUnknownFields: false }));
  if (request instanceof Error) throw invalid(`the request is not a valid ${method.input.name}: ${request.message}`);
  return request;
}

function textOf(metadata: Metadata, name: string): string | undefined {
  return metadata.get(name)[0]?.toString();
}

function toStatus(error: unknown): StatusObject {
  const failure = toConnectError(error);
  const metadata = new Metadata();
  const details = setTrailerStatus(new Headers(), failure).get(detailsHeader);
  if (details) metadata.set(detailsHeader, Buffer.from(details, "base64"));
  return { code: failure.code as number, details: failure.rawMessage, metadata };
}
