import type { IncomingMessage, ServerResponse } from "node:http";
import type { DescMethod, Message } from "@bufbuild/protobuf";
import { type Compression, compressionNegotiate } from "@connectrpc/connect/protocol";
import { compressionGzip } from "@connectrpc/connect-node";
import type { Log } from "../base/log.ts";
import { Cancellation } from "../rpc/cancellation.ts";
import { toConnectError } from "../rpc/errors.ts";
import {
  clientLeft,
  correlationHeader,
  correlationIdFrom,
  type Gateway,
  type Incoming,
  keylessMethod,
} from "../rpc/gateway.ts";
import { pathOf } from "../rpc/handlers.ts";
import { decode, encode } from "./codec.ts";
import { readBody } from "./http-body.ts";
import { jsonTypeOf, type Protocol, protocolOf } from "./http-protocols.ts";
import { HttpReply } from "./http-reply.ts";

export type Route = (request: IncomingMessage, response: ServerResponse) => void;

/** Not Brotli, which Connect runs at its slowest setting. */
const compressions = [compressionGzip];
/** A timer that is set for longer fires at once. */
const maxTimerMs = 2 ** 31 - 1;

/**
 * Every call for gRPC-web and Connect, by path. Connect's router is not used: its signals, headers and iterators cost
 * several times what a post does, and most of an idle stream's memory.
 */
export function httpRoutes(gateway: Gateway, log: Log): Map<string, Route> {
  const routeOf =
    (method: DescMethod): Route =>
    (request, response) => {
      // What a refused call has left unread is discarded, so that its client gets to read the refusal.
      response.on("finish", () => request.resume());
      serve(gateway, method, request, response).catch((err: unknown) => {
        log.debug({ err }, "a reply could not be sent");
        response.destroy();
      });
    };
  return new Map(gateway.services.flatMap(({ methods }) => methods.map((method) => [pathOf(method), routeOf(method)])));
}

async function serve(
  gateway: Gateway,
  method: DescMethod,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const correlationId = correlationIdFrom(request.headers[correlationHeader]);
  response.setHeader(correlationHeader, correlationId);
  if (!URL.canParse(`http://${textOf(request, ":authority") ?? request.headers.host ?? ""}`)) {
    return void response.writeHead(400).end("The Host header is missing or malformed.\n");
  }
  const protocol = protocolOf(method, request.headers["content-type"]);
  // Forgetting the content type is everyone's first mistake with curl.
  if (request.method !== "POST" || !protocol) {
    return void response
      .writeHead(request.method === "POST" ? 415 : 405)
      .end(`POST it, with "Content-Type: ${jsonTypeOf(method)}" or as gRPC-web.\n`);
  }

  const { format, headers } = protocol;
  const [encoding, accepted] = [textOf(request, headers.encoding), textOf(request, headers.acceptEncoding)];
  const compression = compressionNegotiate(compressions, encoding, accepted, headers.acceptEncoding);
  const timeout = protocol.parseTimeout(textOf(request, headers.timeout), Infinity);
  const cancellation = cancelledAtEnd(response, timeout.timeoutMs);
  const reply = new HttpReply(response, protocol, compression.response);
  try {
    if (compression.error || timeout.error) throw compression.error ?? timeout.error;
    const { message, bytes } = await receive(gateway, method, request, protocol, compression.request, correlationId);
    const incoming: Incoming = {
      method,
      cancellation,
      address: () => request.socket.remoteAddress ?? "",
      header: (name) => (name === correlationHeader ? correlationId : (textOf(request, name) ?? undefined)),
      requestBytes: bytes,
    };
    if (method.methodKind === "unary") {
      return await reply.succeed(encode(method.output, await gateway.unary(incoming, message), format));
    }
    // Or nginx would hold a stream's frames back until its buffer is full.
    response.setHeader("x-accel-buffering", "no");
    await gateway.stream(incoming, message, (frame) => reply.send(encode(method.output, frame, format)));
    await reply.succeed();
  } catch (error) {
    await reply.fail(toConnectError(error));
  }
}

/** Checks the key before it reads the body. */
async function receive(
  gateway: Gateway,
  method: DescMethod,
  request: IncomingMessage,
  protocol: Protocol,
  compression: Compression | null,
  correlationId: string,
): Promise<{ message: Message; bytes: number }> {
  const isKeyless = method === keylessMethod;
  const place = isKeyless ? undefined : await gateway.admit(request.headers.authorization, method.name, correlationId);
  try {
    const body = await readBody(request, protocol, compression, isKeyless ? "keylessCallBytes" : "callBytes", place);
    return { message: decode(method.input, body, protocol.format), bytes: body.length };
  } finally {
    place?.leave();
  }
}

/** When the reply has left, the client has, or the client's deadline has passed. */
function cancelledAtEnd(response: ServerResponse, timeoutMs: number | undefined): Cancellation {
  const cancellation = new Cancellation();
  const end = (): void => {
    clearTimeout(deadline);
    cancellation.cancel(clientLeft);
  };
  const deadline = timeoutMs === undefined ? undefined : setTimeout(end, Math.min(timeoutMs, maxTimerMs));
  response.on("close", end).on("error", end);
  return cancellation;
}

function textOf({ headers }: IncomingMessage, name: string): string | null {
  return headers[name]?.toString() ?? null;
}
