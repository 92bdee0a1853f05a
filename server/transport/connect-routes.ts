import type { IncomingMessage, ServerResponse } from "node:http";
import type { DescMethod, DescMethodUnary, Message } from "@bufbuild/protobuf";
import {
  createConnectRouter,
  createContextKey,
  createContextValues,
  type HandlerContext,
  type MethodImpl,
} from "@connectrpc/connect";
import type { UniversalHandler } from "@connectrpc/connect/protocol";
import {
  compressionGzip,
  universalRequestFromNodeRequest,
  universalResponseToNodeResponse,
} from "@connectrpc/connect-node";
import type { Log } from "../base/log.ts";
import { attempt } from "../base/refusal.ts";
import { limits } from "../mailbox/limits.ts";
import { toConnectError } from "../rpc/errors.ts";
import {
  clientLeft,
  correlationHeader,
  correlationIdFrom,
  type Gateway,
  type Incoming,
  keylessMethod,
} from "../rpc/gateway.ts";
import { binaryType, isTextType, toTextReply } from "./grpc-web-text.ts";
import { readBody } from "./http-body.ts";

export type Route = (request: IncomingMessage, response: ServerResponse) => void;

const addressKey = createContextKey("");
const bodyKey = createContextKey({ bytes: 0 });

/** Mounts every call for gRPC-web and Connect, by path. */
export function connectRoutes(gateway: Gateway, log: Log): Map<string, Route> {
  const router = createConnectRouter({
    grpc: false,
    readMaxBytes: limits.callBytes,
    // Not Brotli, which Connect runs at its slowest setting.
    acceptCompression: [compressionGzip],
    // A misspelt field must fail, or its value would be lost without a word.
    jsonOptions: { ignoreUnknownFields: false },
  });
  for (const method of gateway.services.flatMap((service) => service.methods)) {
    const kind = method.methodKind === "unary" ? "unary" : "stream";
    const handler = (request: Message, context: HandlerContext) => gateway[kind](toIncoming(method, context), request);
    router.rpc(method as DescMethodUnary, handler as MethodImpl<DescMethodUnary>);
  }

  async function serve(handler: UniversalHandler, request: IncomingMessage, response: ServerResponse): Promise<void> {
    const correlationId = correlationIdFrom(request.headers[correlationHeader]);
    response.setHeader(correlationHeader, correlationId);
    const universal = attempt(() => universalRequestFromNodeRequest(request, response, undefined, undefined));
    if (universal instanceof Error) {
      return void response.writeHead(400).end("The Host header is missing or malformed.\n");
    }
    universal.header.set(correlationHeader, correlationId);
    const isText = isTextType(request.headers["content-type"]);
    if (isText) universal.header.set("content-type", binaryType);
    // Or nginx would hold a stream's frames back until its buffer is full.
    if (handler.method.methodKind !== "unary") response.setHeader("x-accel-buffering", "no");
    const read = { bytes: 0 };
    const contextValues = createContextValues()
      .set(bodyKey, read)
      .set(addressKey, request.socket.remoteAddress ?? "");

    // The key is checked as the body's first step, so that Connect words the refusal in the call's protocol.
    async function* body(): AsyncGenerator<Uint8Array> {
      const isKeyless = handler.method === keylessMethod;
      const { name, input } = handler.method;
      const place = isKeyless ? undefined : await gateway.admit(request.headers.authorization, name, correlationId);
      const whole = await readBody(request, input, isKeyless ? "keylessCallBytes" : "callBytes", place)
        .catch((error: unknown) => Promise.reject(toConnectError(error)))
        .finally(place?.leave);
      read.bytes = whole.unpackedBytes;
      yield whole.body;
    }
    const reply = await handler({ ...universal, contextValues, body: body() });
    // Connect gives these no text, and forgetting the content type is everyone's first mistake with curl.
    if (reply.status === 405 || reply.status === 415) {
      return void response
        .writeHead(reply.status)
        .end(`POST it, with "Content-Type: ${jsonTypeOf(handler.method)}" or as gRPC-web.\n`);
    }
    await universalResponseToNodeResponse(isText ? toTextReply(reply) : reply, response);
  }

  return new Map(
    router.handlers.map((handler): [string, Route] => [
      handler.requestPath,
      (request, response) => {
        // What a refused call has left unread is discarded, so that its client gets to read the refusal.
        response.once("finish", () => request.resume());
        serve(handler, request, response).catch((err: unknown) => {
          log.debug({ err }, "a reply could not be sent");
          response.destroy();
        });
      },
    ]),
  );
}

function jsonTypeOf({ methodKind }: DescMethod): string {
  return methodKind === "unary" ? "application/json" : "application/connect+json";
}

function toIncoming(method: DescMethod, { requestHeader, signal, values }: HandlerContext): Incoming {
  const controller = new AbortController();
  if (signal.aborted) controller.abort(clientLeft);
  else signal.addEventListener("abort", () => controller.abort(clientLeft));
  return {
    method,
    controller,
    address: values.get(addressKey),
    header: (name) => requestHeader.get(name) ?? undefined,
    requestBytes: values.get(bodyKey).bytes,
  };
}
