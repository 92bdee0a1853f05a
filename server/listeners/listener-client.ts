import { Agent, request } from "undici";
import type { Clock } from "../base/clock.ts";
import { asError } from "../base/refusal.ts";
import { version } from "../base/version.ts";
import type { Leased } from "../delivery/leased.ts";
import { limits } from "../mailbox/limits.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import type { Destinations } from "./destinations.ts";
import { type OutgoingMessage, type Packager, toOutgoing } from "./packager.ts";
import { signedHeaders } from "./signature.ts";
import { down, type Verdict, verdictOfFailure, verdictOfSuccess } from "./verdict.ts";

/** Makes one listener's requests, on connections of its own. */
export class ListenerClient {
  readonly #clock: Clock;
  readonly #listener: ListenerRecord;
  readonly #packager: Packager;
  readonly #destinations: Destinations;
  readonly #agent: Agent;

  constructor(clock: Clock, listener: ListenerRecord, packager: Packager, destinations: Destinations) {
    this.#clock = clock;
    this.#listener = listener;
    this.#packager = packager;
    this.#destinations = destinations;
    this.#agent = new Agent({
      connect: { lookup: destinations.lookup },
      maxResponseSize: limits.listenerResponseBytes,
      headersTimeout: 0,
      bodyTimeout: 0,
    });
  }

  /** It never fails: whatever goes wrong is an outage, which loses nothing. */
  async call(batch: readonly Leased[]): Promise<Verdict> {
    const { timeoutMs } = this.#listener;
    const controller = new AbortController();
    let cancelTimer = (): void => {};
    // A race, since a packager cannot be aborted.
    const timedOut = new Promise<Verdict>((resolve) => {
      cancelTimer = this.#clock.at(this.#clock.now() + timeoutMs, () => {
        resolve(down(`the listener did not answer within ${timeoutMs / 1000}s`));
        controller.abort();
      });
    });
    const answered = this.#send(batch, controller.signal).catch((error: unknown) => down(describe(asError(error))));
    return Promise.race([timedOut, answered]).finally(cancelTimer);
  }

  /** Cuts the requests that are under way. */
  close(): Promise<void> {
    return this.#agent.destroy();
  }

  async #send(batch: readonly Leased[], signal: AbortSignal): Promise<Verdict> {
    const { secret, oldSecret } = this.#listener;
    const url = new URL(this.#listener.url);
    this.#destinations.checkLiteral(url);
    const messages = batch.map(toOutgoing) as [OutgoingMessage, ...OutgoingMessage[]];
    const ids = messages.map(({ id }) => id);
    const { contentType, headers, body } = await this.#pack(messages);
    const secrets = oldSecret && this.#clock.now() < oldSecret.until ? [secret, oldSecret.secret] : [secret];
    const response = await request(url, {
      method: "POST",
      dispatcher: this.#agent,
      signal,
      body,
      headers: {
        // A request has one parent, so a batch's messages carry theirs only in the package.
        ...(batch.length === 1 && batch[0]?.envelope.trace),
        ...headers,
        "content-type": contentType,
        "user-agent": `Messagebox/${version}`,
        ...signedHeaders(secrets, ids, body),
      },
    });
    if (response.statusCode < 300) return verdictOfSuccess(await response.body.text(), new Set(ids));
    // Not read to its end, which may never come.
    response.body.on("error", () => {}).destroy();
    return verdictOfFailure(response.statusCode, String(response.headers["retry-after"] ?? ""));
  }

  async #pack(messages: [OutgoingMessage, ...OutgoingMessage[]]) {
    try {
      const { contentType, headers, body } = await this.#packager.pack(messages);
      return { contentType, headers, body: Buffer.from(body) };
    } catch (cause) {
      throw new Error(`the packager failed: ${asError(cause).message}`, { cause });
    }
  }
}

/** When every address of a name fails, the error itself has no text. */
function describe(error: Error): string {
  return error instanceof AggregateError ? describe(asError(error.errors[0])) : error.message;
}
