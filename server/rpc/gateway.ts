import { create, type DescMethod, type DescService, type Message } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { AdminService } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { EndpointService } from "../../sdk/gen/messagebox/v1/endpoint_service_pb.ts";
import { MailboxService } from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import { MessageService } from "../../sdk/gen/messagebox/v1/message_service_pb.ts";
import { randomId } from "../base/random-id.ts";
import { Refusal } from "../base/refusal.ts";
import type { Engine } from "../delivery/parts.ts";
import type { Caller } from "../directory/account.ts";
import { hashKey } from "../directory/keys.ts";
import { adminHandlers, type Deployment } from "./admin-handlers.ts";
import { endpointHandlers } from "./endpoint-handlers.ts";
import { isFault, toConnectError } from "./errors.ts";
import type { Call, Handlers, KeylessCall } from "./handlers.ts";
import { mailboxHandlers } from "./mailbox-handlers.ts";
import { messageHandlers } from "./message-handlers.ts";

export const correlationHeader = "x-correlation-id";
export const appVersionHeader = "x-app-version";
export const keylessMethod: DescMethod = EndpointService.method.enroll;

/** One call, as any transport knows it. */
export interface Incoming {
  readonly method: DescMethod;
  readonly authorization: string | undefined;
  readonly correlationId: string;
  readonly appVersion: string | undefined;
  readonly address: string;
  /** The transport aborts it when the client leaves, and the gateway when the server drains. */
  readonly controller: AbortController;
}

type Reply = Record<string, unknown>;
type AnyHandler = (request: Message, call: Call | KeylessCall) => Promise<Reply> & AsyncIterable<Reply>;

export const clientLeft = new ConnectError("the client has left", Code.Canceled);
const draining = new Refusal("UNAVAILABLE", "the server is stopping; connect again");

/** The client's own id if it is plain enough for a log and a header, or else a new one. */
export function correlationIdFrom(header: unknown): string {
  return typeof header === "string" && /^[\w.:-]{1,128}$/.test(header) ? header : randomId();
}

/** What every call goes through, whatever its transport: the key check, the handler, the error mapping and the log. */
export class Gateway {
  readonly services: DescService[] = [];
  readonly #engine: Engine;
  readonly #handlers = new Map<DescMethod, AnyHandler>();
  readonly #open = new Set<AbortController>();
  #isDraining = false;

  constructor(engine: Engine, deployment: Deployment) {
    this.#engine = engine;
    this.#mount(MessageService, messageHandlers(engine));
    this.#mount(MailboxService, mailboxHandlers(engine));
    this.#mount(EndpointService, endpointHandlers(engine));
    this.#mount(AdminService, adminHandlers(engine, deployment));
  }

  get isReady(): boolean {
    return !this.#isDraining && this.#engine.directory.cache.isCurrent;
  }

  get openCalls(): number {
    return this.#open.size;
  }

  /** For transports to call before they read a body, so that strangers cannot make the server buffer. */
  async admit(authorization: string | undefined, path: string, correlationId: string): Promise<void> {
    await this.#authenticate(authorization).catch((error: unknown) => {
      throw this.#fail(error, { call: path, correlationId });
    });
  }

  async unary(incoming: Incoming, request: Message): Promise<Message> {
    const trace = this.#begin(incoming);
    try {
      const reply = await this.#invoke(incoming, request, await this.#callOf(incoming, trace));
      this.#succeed(incoming, trace);
      return create(incoming.method.output, reply);
    } catch (error) {
      throw this.#fail(error, trace);
    } finally {
      this.#open.delete(incoming.controller);
    }
  }

  async *stream(incoming: Incoming, request: Message): AsyncGenerator<Message> {
    const { controller, method } = incoming;
    const trace = this.#begin(incoming);
    // A stream that is back-pressured when its client leaves is never resumed.
    controller.signal.addEventListener("abort", () => this.#open.delete(controller));
    try {
      for await (const frame of this.#invoke(incoming, request, await this.#callOf(incoming, trace))) {
        yield create(method.output, frame);
      }
    } catch (error) {
      throw this.#fail(error, trace);
    } finally {
      this.#open.delete(controller);
    }
  }

  /** Ends the calls that wait. Writes under way, and those still arriving, are finished. */
  drain(): void {
    this.#isDraining = true;
    for (const controller of this.#open) controller.abort(draining);
  }

  #mount<Service extends DescService>(service: Service, handlers: Handlers<Service>): void {
    this.services.push(service);
    for (const method of service.methods) this.#handlers.set(method, handlers[method.localName] as AnyHandler);
  }

  #invoke({ method }: Incoming, request: Message, call: Call | KeylessCall): ReturnType<AnyHandler> {
    return (this.#handlers.get(method) as AnyHandler)(request, call);
  }

  async #authenticate(authorization: string | undefined): Promise<Caller> {
    const key = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
    if (!key) throw new Refusal("UNAUTHENTICATED", 'send a key, as "Authorization: Bearer KEY"');
    return this.#engine.directory.cache.authenticate(hashKey(key));
  }

  #begin({ method, correlationId, controller }: Incoming): Trace {
    if (this.#isDraining) controller.abort(draining);
    if (!controller.signal.aborted) this.#open.add(controller);
    return { call: method.name, correlationId };
  }

  /** Checks the key again, since a slow body can outlast it. */
  async #callOf(
    { method, authorization, appVersion, address, controller }: Incoming,
    trace: Trace,
  ): Promise<Call | KeylessCall> {
    if (method === keylessMethod) return { address };
    const caller = await this.#authenticate(authorization);
    this.#engine.presence.see(caller.identity._id, appVersion);
    trace.account = caller.account.record.name;
    trace.caller = caller.identity.name;
    return { caller, signal: controller.signal, logFault: (err) => this.#engine.log.error({ ...trace, err }, "fault") };
  }

  #succeed({ method }: Incoming, trace: Trace): void {
    this.#engine.log[method.parent === MessageService ? "debug" : "info"](trace, "answered");
  }

  #fail(error: unknown, trace: Trace): ConnectError {
    const { log } = this.#engine;
    const failure = toConnectError(error);
    if (isFault(error)) log.error({ ...trace, err: error }, "fault");
    else if (error === clientLeft || error === draining) log.debug(trace, "ended");
    // Without the error's text, which may quote what the caller sent.
    else log.info({ ...trace, code: Code[failure.code] }, "refused");
    return failure;
  }
}

/** What a log line says of a call. */
interface Trace {
  readonly call: string;
  readonly correlationId: string;
  account?: string;
  caller?: string;
}
