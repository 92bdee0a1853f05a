import type { Body, Content } from "./content.ts";
import { type Duration, duration, toMs } from "./duration.ts";
import { MessageService } from "./gen/messagebox/v1/message_service_pb.ts";
import { type PostOptions, toNewMessage } from "./new-message.ts";
import { awaitResponse } from "./outcome.ts";
import { randomId } from "./random-id.ts";
import type { CallOptions, Rpc } from "./rpc.ts";

export interface RequestOptions extends PostOptions, CallOptions {
  /** Default: 30 seconds. It is also the deadline, unless `lifetime` gives one. */
  wait?: Duration;
}

export interface ResponseOptions extends CallOptions {
  /** Default: not at all. */
  wait?: Duration;
}

export async function sendRequest(
  rpc: Rpc,
  destination: string | { to: string },
  body: Body,
  options: RequestOptions,
): Promise<Content> {
  const { wait = "30s", key = randomId() } = options;
  const lifetime = options.lifetime ?? (toMs(wait) || undefined);
  const message = toNewMessage(destination, body, { ...options, key, lifetime });
  const ask = (waitMs: number, signal: AbortSignal) =>
    rpc.call(MessageService.method.request, { message, wait: duration(waitMs) }, { signal, waitMs });
  return awaitResponse(rpc, toMs(wait), options.signal, ask);
}

export async function collectResponse(rpc: Rpc, id: string, options: ResponseOptions): Promise<Content> {
  const ask = (waitMs: number, signal: AbortSignal) =>
    rpc.call(MessageService.method.getResponse, { id, wait: duration(waitMs) }, { signal, waitMs });
  return awaitResponse(rpc, toMs(options.wait ?? 0), options.signal, ask);
}
