import { create, type DescMethod, type DescService, type Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { AdminService } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { EndpointService } from "../../sdk/gen/messagebox/v1/endpoint_service_pb.ts";
import { MailboxService } from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import { MessageService } from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import { randomId } from "../base/random-id.ts";
import { isRetryable, Refusal } from "../base/refusal.ts";
import type { Engine } from "../delivery/parts.ts";
import type { Caller } from "../directory/account.ts";
import { hashKey } from "../directory/keys.ts";
import { toTraceContext } from "../mailbox/trace-context.ts";
import { adminHandlers, type Deployment } from "./admin-handlers.ts";
import { Admission, type Place } from "./admission.ts";
import { audited, isAudited } from "./audit.ts";
import type { Cancellation } from "./cancellation.ts";
import { endpointHandlers } from "./endpoint-handlers.ts";
import { isFault, toConnectError } from "./errors.ts";
import type { Call, Handlers, KeylessCall } from "./handlers.ts";
import { mailboxHandlers } from "./mailbox-handlers.ts";
import { messageHandlers } from "./message-handlers.ts";
import type { Metrics } from "./metrics.ts";

export const correlationHeader = "x-correlation-id";
export const appVersionHeader = "x-app-version";
export const keylessMethod: DescMethod = EndpointService.method.enroll;

/** One call, as any transport knows it. */
export interface Incoming {
  readonly method: DescMethod;
  header(name: string): string | undefined;
  readonly requestBytes: number;
  address(): string;
  /** The transport cancels it when the client leaves, and the gateway when the server drains. */
  readonly cancellation: Cancellation;
}

type Reply = Record<string, unknown>;
type AnyHandler = (request: Message, call: Call | KeylessCall) => Promise<Reply> & AsyncIterable<Reply>;

export const clientLeft = new ConnectError("the client has left", Code.Canceled);
const draining = new Refusal("UNAVAILABLE", "the server is stopping; connect again");

/** The client's own id if it is plain enough for a log and a header, or else a new one. */
export function correlationIdFrom(header: unknown): string {
  return typeof header === "string" && /^[\w.:-]{1,128}$/.test(header) ? header : randomId();
}

/**
 * What every call goes through, whatever its transport: the key check, the limits, the handler, the error
 * mapping, the log and the metrics.
 */
export class Gateway {
  readonly services: DescService[] = [];
  /** Set if this server has a port for them. */
  metrics: Metrics | undefined;
  readonly #engine: Engine;
  readonly #admission: Admission;
  readonly #handlers = new Map<DescMethod, AnyHandler>();
  readonly #open = new Set<Cancellation>();
  #isDraining = false;

  constructor(engine: Engine, deployment: Deployment) {
    this.#engine = engine;
    this.#admission = new Admission(engine.clock);
    this.#mount(MessageService, messageHandlers(engine));
    this.#mount(MailboxService, mailboxHandlers(engine));
    this.#mount(EndpointService, endpointHandlers(engine));
    this.#mount(AdminService, adminHandlers(engine, deployment));
  }

  get isReady(): boolean {
    return !this.#isDraining && !this.#engine.availability.outage && this.#engine.directory.cache.isCurrent;
  }

  get openCalls(): number {
    return this.#open.size;
  }

  /**
   * For transports to call before they read a body, so that strangers cannot make the server buffer. They
   * leave the place once the body is over.
   */
  async admit(authorization: string | undefined, call: string, correlationId: string): Promise<Place> {
    const startedAt = performance.now();
    try {
      return this.#admission.reserve(await this.#authenticate(authorization), { streams: 0, bytes: 0 });
    } catch (error) {
      throw this.#fail(error, { startedAt, line: { call, correlationId } });
    }
  }

  async unary(incoming: Incoming, request: Message): Promise<Message> {
    const { method } = incoming;
    const passage = this.#begin(incoming);
    try {
      const call = await this.#callOf(incoming, passage);
      const handle = () => this.#invoke(method, request, call);
      const { correlationId } = passage.line;
      const reply = await this.#engine.availability.guard(
        "caller" in call && isAudited(method, call.caller)
          ? () => audited(this.#engine, { caller: call.caller, method, request, correlationId }, handle)
          : handle,
      );
      this.#succeed(method, passage);
      return create(method.output, reply);
    } catch (error) {
      throw this.#fail(error, passage);
    } finally {
      this.#end(incoming, passage);
    }
  }

  /** `send` resolves once a frame has left. */
  async stream(incoming: Incoming, request: Message, send: (frame: Message) => Promise<unknown>): Promise<void> {
    const { cancellation, method } = incoming;
    const passage = this.#begin(incoming);
    try {
      for await (const frame of this.#invoke(method, request, await this.#callOf(incoming, passage))) {
        // A frame that is held up when its client leaves never does.
        await cancellation.cutShort(send(create(method.output, frame)));
      }
    } catch (error) {
      throw this.#fail(error, passage);
    } finally {
      this.#end(incoming, passage);
    }
  }

  /** Ends the calls that wait. Writes under way, and those still arriving, are finished. */
  drain(): void {
    this.#isDraining = true;
    for (const cancellation of this.#open) cancellation.cancel(draining);
  }

  #mount<Service extends DescService>(service: Service, handlers: Handlers<Service>): void {
    this.services.push(service);
    for (const method of service.methods) this.#handlers.set(method, handlers[method.localName] as AnyHandler);
  }

  #invoke(method: DescMethod, request: Message, call: Call | KeylessCall): ReturnType<AnyHandler> {
    return (this.#handlers.get(method) as AnyHandler)(request, call);
  }

  async #authenticate(authorization: string | undefined): Promise<Caller> {
    const { availability, directory } = this.#engine;
    const key = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
    if (!key) throw new Refusal("UNAUTHENTICATED", 'send a key, as "Authorization: Bearer KEY"');
    return availability.guard(() => directory.cache.authenticate(hashKey(key)));
  }

  #begin({ method, header, cancellation }: Incoming): Passage {
    if (this.#isDraining) cancellation.cancel(draining);
    if (!cancellation.reason) this.#open.add(cancellation);
    return {
      startedAt: performance.now(),
      line: { call: method.name, correlationId: header(correlationHeader) ?? "" },
    };
  }

  /** Checks the key again, since a slow body can outlast it. */
  async #callOf(incoming: Incoming, passage: Passage): Promise<Call | KeylessCall> {
    const { method, header, requestBytes, address, cancellation } = incoming;
    if (method === keylessMethod) return { address: address() };
    const caller = await this.#authenticate(header("authorization"));
    const { line } = passage;
    line.account = caller.account.record.name;
    line.caller = caller.identity.name;
    passage.place = this.#admission.enter(caller, {
      streams: method.methodKind === "unary" ? 0 : 1,
      bytes: requestBytes,
    });
    this.#engine.presence.see(caller.identity._id, header(appVersionHeader));
    return {
      caller,
      get signal() {
        return cancellation.signal;
      },
      trace: toTraceContext(header("traceparent"), header("tracestate")),
      logFault: (err) => this.#engine.log.error({ ...line, err }, "fault"),
    };
  }

  #end({ cancellation }: Incoming, passage: Passage): void {
    this.#open.delete(cancellation);
    passage.place?.leave();
  }

  #succeed(method: DescMethod, passage: Passage): void {
    this.#engine.log[method.parent === MessageService ? "debug" : "info"](passage.line, "answered");
    this.#measure(passage, "OK");
  }

  #fail(error: unknown, passage: Passage): ConnectError {
    const { log } = this.#engine;
    const { line } = passage;
    const failure = toConnectError(error);
    const code = Code[failure.code];
    if (isFault(error)) log.error({ ...line, err: error }, "fault");
    else if (error === clientLeft || error === draining) log.debug(line, "ended");
    // Without the error's text, which may quote what the caller sent. An overload must not flood the log too.
    else log[error instanceof Refusal && isRetryable(error) ? "debug" : "info"]({ ...line, code }, "refused");
    this.#measure(passage, code);
    return failure;
  }

  #measure({ startedAt, line }: Passage, code: string): void {
    this.metrics?.callEnded(line.call, code, (performance.now() - startedAt) / 1000);
  }
}

/** One call's way through the gateway. */
interface Passage {
  readonly startedAt: number;
  /** What the log says of it. */
  readonly line: { readonly call: string; readonly correlationId: string; account?: string; caller?: string };
  place?: Place;
}
