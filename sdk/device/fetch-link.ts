import { type DescMethod, fromBinary, type Message, toBinary } from "@bufbuild/protobuf";
import { ConnectError } from "@connectrpc/connect";
import { encodeEnvelope } from "@connectrpc/connect/protocol";
import { trailerFlag, trailerParse, validateResponse, validateTrailer } from "@connectrpc/connect/protocol-grpc-web";
import { cancelled, MessageboxError, toMessageboxError } from "../error.ts";
import { ErrorSchema } from "../gen/messagebox/v1/error_pb.ts";
import type { Link, LinkCall } from "../link.ts";
import { EnvelopeReader } from "./envelope-reader.ts";
import { Exchange } from "./exchange.ts";

const contentType = "application/grpc-web+proto";
/** A stream's first frame is sent at once, so a longer wait means a proxy that buffers. */
const firstFrameMs = 10_000;

export function canStream(): boolean {
  return typeof ReadableStream === "function" && "body" in Response.prototype;
}

/**
 * gRPC-web for bad networks. It works with a fetch that cannot stream, it goes by silence rather than by deadlines,
 * and it believes only Messagebox: whatever a captive portal or a proxy says is an outage.
 */
export class FetchLink implements Link {
  /** Told of each frame, and of each failure that was not asked for. */
  onOutcome: (failure?: MessageboxError) => void = () => {};
  readonly #baseUrl: string;
  readonly #patienceMs: number;
  readonly #open = new Set<Exchange>();
  #isClosed = false;

  /** `patienceMs` is how long it bears silence, beyond what a call has asked for. */
  constructor(url: string, patienceMs: number) {
    this.#baseUrl = url.replace(/\/+$/, "");
    this.#patienceMs = patienceMs;
  }

  async unary(method: DescMethod, request: Message, call: LinkCall): Promise<Message> {
    let reply: Message | undefined;
    for await (const message of this.stream(method, request, call)) reply = message;
    if (!reply) throw outage("the reply is empty");
    return reply;
  }

  async *stream(method: DescMethod, request: Message, call: LinkCall): AsyncGenerator<Message> {
    if (this.#isClosed || call.signal?.aborted) throw cancelled();
    const body = encodeEnvelope(0, toBinary(method.input, request));
    const exchange = new Exchange();
    const end = (): void => exchange.end();
    call.signal?.addEventListener("abort", end);
    this.#open.add(exchange);
    try {
      for await (const data of this.#messages(method, body, call, exchange)) {
        const message = fromBinary(method.output, data);
        this.onOutcome();
        yield message;
      }
    } catch (error) {
      if (this.#isClosed || call.signal?.aborted) throw cancelled();
      const isOurs = error instanceof ConnectError && error.findDetails(ErrorSchema).length > 0;
      const failure = isOurs ? toMessageboxError(error) : outage(exchange.failure ?? describe(error), error);
      if (!exchange.isReplaced) this.onOutcome(failure);
      throw failure;
    } finally {
      call.signal?.removeEventListener("abort", end);
      call.arrival?.end();
      this.#open.delete(exchange);
      end();
    }
  }

  /** Gives up the calls that are or stay quiet, so that they are made again. */
  refresh(): void {
    for (const exchange of this.#open) exchange.endIfQuiet();
  }

  close(): void {
    this.#isClosed = true;
    for (const exchange of this.#open) exchange.end();
  }

  async *#messages(
    method: DescMethod,
    body: Uint8Array,
    { headers, waitMs = 0, arrival }: LinkCall,
    exchange: Exchange,
  ): AsyncGenerator<Uint8Array> {
    const isUnary = method.methodKind === "unary";
    const patienceMs = waitMs + this.#patienceMs;
    exchange.waitFor(isUnary ? patienceMs : Math.min(firstFrameMs, this.#patienceMs), body.length);
    if (!canStream()) arrival?.begin(waitMs, (bytes) => exchange.expect(bytes));
    const response = await fetch(`${this.#baseUrl}/${method.parent.typeName}/${method.name}`, {
      method: "POST",
      headers: { ...headers, "content-type": contentType },
      body: body as BodyInit,
      redirect: "error",
      signal: exchange.signal,
    });
    const type = response.headers.get("content-type") ?? "nothing";
    if (!type.startsWith("application/grpc-web"))
      throw new Error(`something else answered: HTTP ${response.status}, ${type}`);
    const { headerError } = validateResponse(response.status, response.headers);
    if (headerError) throw headerError;

    const envelopes = new EnvelopeReader();
    let trailer: Headers | undefined;
    for await (const chunk of chunksOf(response, exchange.signal)) {
      exchange.waitFor(isUnary ? this.#patienceMs : patienceMs);
      const whole = envelopes.push(chunk);
      if (envelopes.isPartial) arrival?.begin(0);
      else arrival?.end();
      for (const { flags, data } of whole) {
        if (flags === trailerFlag) trailer = trailerParse(data);
        else yield data;
      }
    }
    // Read to the end first, or the connection could not be used again.
    if (!trailer) throw new Error("the reply was cut short");
    validateTrailer(trailer, response.headers);
  }
}

async function* chunksOf(response: Response, signal: AbortSignal): AsyncGenerator<Uint8Array> {
  if (!canStream() || !response.body) return yield new Uint8Array(await response.arrayBuffer());
  const reader = response.body.getReader();
  // Node's fetch forgets its signal once it has collected the request.
  const cancel = (): void => void reader.cancel().catch(() => {});
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
}

function describe(error: unknown): string {
  const { message, cause } = Object(error);
  return cause?.message ? `${message} (${cause.message})` : (message ?? String(error));
}

function outage(why: string, cause?: unknown): MessageboxError {
  return new MessageboxError("UNAVAILABLE", `cannot reach Messagebox: ${why}`, true, cause);
}
