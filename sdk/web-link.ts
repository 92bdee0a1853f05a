import type { DescMethodStreaming, DescMethodUnary, Message } from "@bufbuild/protobuf";
import { createConnectTransport, createGrpcWebTransport } from "@connectrpc/connect-web";
import type { Link } from "./link.ts";

/** `connect` sends JSON. */
export type WebProtocol = "grpc-web" | "connect";

export function webLink(url: URL, protocol: WebProtocol, streamFetch?: typeof fetch): Link {
  const createTransport = protocol === "connect" ? createConnectTransport : createGrpcWebTransport;
  const transport = createTransport({ baseUrl: url.href });
  const streaming = createTransport({ baseUrl: url.href, fetch: streamFetch });
  return {
    async unary(method, request, { headers, signal, timeoutMs }) {
      return (await transport.unary(method as DescMethodUnary, signal, timeoutMs, headers, request)).message;
    },
    async *stream(method, request, { headers, signal }) {
      yield* (await streaming.stream(method as DescMethodStreaming, signal, undefined, headers, only(request))).message;
    },
    close() {},
  };
}

async function* only(request: Message): AsyncGenerator<Message> {
  yield request;
}
