import {
  create,
  type DescMessage,
  type DescMethod,
  type DescMethodServerStreaming,
  type DescMethodUnary,
  type DescService,
  type MessageInitShape,
  type MessageShape,
} from "@bufbuild/protobuf";
import { backOff, pause } from "./backoff.ts";
import { type Duration, toMs } from "./duration.ts";
import { cancelled, invalidArgument, isPassing, MessageboxError, toMessageboxError } from "./error.ts";
import type { Link, Pace } from "./link.ts";

export interface ConnectOptions {
  /** Such as `http://127.0.0.1:8471`. */
  url: string;
  key: string;
  /** Shown with the endpoint. Printable ASCII. */
  appVersion?: string;
  /** How long a call keeps trying while the server cannot be reached. Default: one minute. */
  retryFor?: Duration;
}

export interface CallOptions {
  signal?: AbortSignal;
}

/** A service's calls as the protos define them. */
export type WireClient<Service extends DescService> = {
  [Name in keyof Service["method"]]: Service["method"][Name] extends DescMethodUnary<infer In, infer Out>
    ? (request?: MessageInitShape<In>, options?: CallOptions) => Promise<MessageShape<Out>>
    : never;
};

/** Beyond the time that a call asks the server to wait. */
const attemptTimeoutMs = 60_000;
const holdJitterMs = 500;
/** These would fail, or give another key, if their first try had in fact got through. */
const unsafeToRepeat = /^(Create|Copy|Rotate|Delete(?!Messages)|Purge|Redrive)/;
/** These take as long as the mailbox is deep. */
const longRunning = /^(Purge|Redrive|ExtendLifetime|DeleteTopic|DeleteEndpoint|Copy)/;

/** Makes calls with the key, a time-out, retries and typed errors. */
export class Rpc {
  readonly #link: Link;
  #headers: Readonly<Record<string, string>>;
  #changingKey: Promise<void> | undefined;
  readonly retryForMs: number;
  readonly #waiting = new Set<AbortController>();
  /** The calls that the server has asked to wait, and until when. */
  readonly #heldUntil = new Map<DescMethod, number>();
  #isClosed = false;

  constructor({ url, key, appVersion, retryFor = "1m" }: ConnectOptions, openLink: (url: URL) => Link) {
    if (!/^https?:\/\/./.test(url)) {
      throw invalidArgument(`url must look like http://127.0.0.1:8471, not ${JSON.stringify(url)}`);
    }
    if (!/^[ -~]*$/.test(appVersion ?? "")) throw invalidArgument("appVersion must be printable ASCII");
    this.#headers = { authorization: toAuthorization(key), ...(appVersion && { "x-app-version": appVersion }) };
    this.retryForMs = toMs(retryFor);
    this.#link = openLink(new URL(url));
  }

  /** One try. */
  async call<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodUnary<In, Out>,
    request: MessageInitShape<In>,
    { signal, waitMs = 0, arrival }: CallOptions & Pace = {},
  ): Promise<MessageShape<Out>> {
    // Taken before the wait, so that a call never leaves under a key that came later.
    const headers = this.#headers;
    if (this.#heldUntil.has(method)) await this.#waitOutHold(method, signal);
    if (this.#isClosed || signal?.aborted) throw cancelled(signal?.reason);
    const timeoutMs = Number.isFinite(waitMs) ? waitMs + attemptTimeoutMs : undefined;
    try {
      const call = { headers, signal, timeoutMs, waitMs, arrival };
      return (await this.#link.unary(method, create(method.input, request), call)) as MessageShape<Out>;
    } catch (error) {
      throw signal?.aborted ? cancelled(signal.reason) : await this.#explain(error, method, headers);
    }
  }

  async *stream<In extends DescMessage, Out extends DescMessage>(
    method: DescMethodServerStreaming<In, Out>,
    request: MessageInitShape<In>,
    signal: AbortSignal,
    pace?: Pace,
  ): AsyncGenerator<MessageShape<Out>> {
    if (this.#heldUntil.has(method)) await this.#waitOutHold(method, signal);
    if (signal.aborted) throw cancelled(signal.reason);
    const headers = this.#headers;
    try {
      yield* this.#link.stream(method, create(method.input, request), { headers, signal, ...pace }) as AsyncIterable<
        MessageShape<Out>
      >;
    } catch (error) {
      throw await this.#explain(error, method, headers);
    }
  }

  /** For a key that the server knows already. */
  useKey(key: string): void {
    const authorization = toAuthorization(key);
    if (authorization !== this.#headers.authorization) this.#headers = { ...this.#headers, authorization };
  }

  /**
   * `tell` asks the server. If the old key no longer works, an earlier try may have got through, which
   * the new key shows.
   */
  async changeKey(key: string, tell: () => Promise<unknown>): Promise<void> {
    const [old, fresh] = [this.#headers, { ...this.#headers, authorization: toAuthorization(key) }];
    const change = async (): Promise<void> => {
      await tell().catch(async (error: MessageboxError) => {
        if (error.reason !== "UNAUTHENTICATED") throw error;
        this.#headers = fresh;
        await tell().catch((again: unknown) => {
          this.#headers = old;
          throw again;
        });
      });
      this.#headers = fresh;
    };
    const changing = change();
    this.#changingKey = changing.catch(() => {});
    return changing;
  }

  /** With jitter, so that those who were refused together do not return together. */
  async #waitOutHold(method: DescMethod, signal: AbortSignal | undefined): Promise<void> {
    const leftMs = (this.#heldUntil.get(method) ?? 0) - performance.now();
    if (leftMs > 0) await pause(leftMs + Math.random() * holdJitterMs, signal);
    else this.#heldUntil.delete(method);
  }

  /** A call that was refused only because this client has changed its key is worth another try. */
  async #explain(thrown: unknown, method: DescMethod, sentHeaders: object): Promise<MessageboxError> {
    const error = toMessageboxError(thrown);
    if (error.retryDelayMs > 0) this.#heldUntil.set(method, performance.now() + error.retryDelayMs);
    if (error.reason !== "UNAUTHENTICATED" || method.name === "RotateOwnKey") return error;
    await this.#changingKey;
    return this.#headers === sentHeaders
      ? error
      : new MessageboxError("UNAVAILABLE", "the key has just changed", true, error);
  }

  /**
   * Repeats `attempt` while it fails for a passing reason: until `giveUpAt`, or for `retryFor` after
   * the first failure.
   */
  async retry<Result>(
    attempt: (failures: number) => Promise<Result>,
    signal?: AbortSignal,
    giveUpAt?: number,
  ): Promise<Result> {
    let until = giveUpAt;
    for (let failures = 0; ; failures++) {
      try {
        return await attempt(failures);
      } catch (error) {
        until ??= performance.now() + this.retryForMs;
        const leftMs = until - performance.now();
        if (!isPassing(error) || leftMs <= (error as MessageboxError).retryDelayMs) throw error;
        await backOff(failures, signal, leftMs);
      }
    }
  }

  /** Runs a call that waits, with a signal that fires when the caller's does or the client closes. */
  async abortable<Result>(
    outer: AbortSignal | undefined,
    work: (signal: AbortSignal) => Promise<Result>,
  ): Promise<Result> {
    const controller = new AbortController();
    const abort = (): void => controller.abort(outer?.reason);
    if (outer?.aborted) abort();
    outer?.addEventListener("abort", abort);
    this.#waiting.add(controller);
    try {
      return await work(controller.signal);
    } finally {
      outer?.removeEventListener("abort", abort);
      this.#waiting.delete(controller);
    }
  }

  clientOf<Service extends DescService>(service: Service): WireClient<Service> {
    const calls = service.methods.map((method) => {
      const waitMs = longRunning.test(method.name) ? Infinity : 0;
      const call = (request: MessageInitShape<DescMessage> = {}, { signal }: CallOptions = {}) => {
        const attempt = () => this.call(method as DescMethodUnary, request, { signal, waitMs });
        return unsafeToRepeat.test(method.name) ? attempt() : this.retry(attempt, signal);
      };
      return [method.localName, call];
    });
    return Object.fromEntries(calls);
  }

  close(): void {
    this.#isClosed = true;
    for (const controller of this.#waiting) controller.abort();
    this.#link.close();
  }
}

export function toAuthorization(key: string | undefined): string {
  if (!/^\s*[!-~]+\s*$/.test(key ?? "")) throw invalidArgument("key is missing, or has characters that no key has");
  return `Bearer ${key?.trim()}`;
}
