import { create } from "@bufbuild/protobuf";
import { type Body, Message, toWireContent } from "./content.ts";
import { type Duration, duration } from "./duration.ts";
import * as wire from "./gen/messagebox/v1/message_pb.ts";
import type { ReceiptCalls } from "./receipts.ts";

export interface ReleaseOptions {
  /** What went wrong. It counts a failure, and the message backs off. */
  error?: unknown;
  /** How long until the message is ready again, in place of the back-off. */
  delay?: Duration;
}

/** A message under a lease. Each verb resolves once its effect is stored: by the server, or in a device's queue. */
export class Delivery extends Message {
  /** Empty if the mailbox acks on read, and then `ack` has nothing to do. */
  readonly receipt: string;
  /** 1 for the first delivery. */
  readonly attempt: number;
  readonly #receipts: ReceiptCalls;
  #settling: Promise<unknown> | undefined;
  #isGivenBack = false;
  /** Made on demand, since one for each message would cost more than the message. */
  #loss: AbortController | undefined;

  constructor(
    receipts: ReceiptCalls,
    { message, receipt, attempt }: Pick<wire.Delivery, "message" | "receipt" | "attempt">,
  ) {
    super(message ?? create(wire.MessageSchema));
    this.receipt = receipt;
    this.attempt = attempt;
    this.#receipts = receipts;
  }

  /** In a subscription, fires when the lease is lost, and another reader may therefore have the message. */
  get signal(): AbortSignal {
    this.#loss ??= new AbortController();
    return this.#loss.signal;
  }

  /** Whether `signal` has fired. */
  get isLost(): boolean {
    return this.#loss?.signal.aborted === true;
  }

  /** Fires `signal`. */
  lose(reason: unknown): void {
    this.#loss ??= new AbortController();
    this.#loss.abort(reason);
  }

  /** The latest call that ends the lease, unless it has failed. */
  get settling(): Promise<unknown> | undefined {
    return this.#settling;
  }

  /** Whether `release` or `reject` has been called. */
  get isGivenBack(): boolean {
    return this.#isGivenBack;
  }

  ack(): Promise<void> {
    return this.receipt ? this.#settle(this.#receipts.ack(this.receipt)) : Promise.resolve();
  }

  /** Gives the message back. It keeps its place. */
  async release({ error, delay }: ReleaseOptions = {}): Promise<void> {
    const how = { error: error === undefined ? "" : describe(error), delay: duration(delay) };
    this.#isGivenBack = true;
    await this.#settle(this.#receipts.release(this.receipt, how));
  }

  /** Makes the message dead at once, for one that no retry can help. */
  async reject(error: unknown): Promise<void> {
    this.#isGivenBack = true;
    await this.#settle(this.#receipts.release(this.receipt, { error: describe(error), reject: true }));
  }

  /** Starts the lease anew. Default: as long as it was. */
  async extend(lease?: Duration): Promise<void> {
    await this.#receipts.extend(this.receipt, lease);
  }

  /** Answers a request, which acks it. */
  async respond(body: Body, { headers }: { headers?: Readonly<Record<string, string>> } = {}): Promise<void> {
    await this.#settle(this.#receipts.respond(this.receipt, { case: "response", value: toWireContent(body, headers) }));
  }

  /** Declines a request, which acks it. The requester reads the reason. */
  async refuse(reason: string): Promise<void> {
    await this.#settle(this.#receipts.respond(this.receipt, { case: "refusal", value: reason }));
  }

  #settle(call: Promise<unknown>): Promise<void> {
    this.#settling = call;
    return call.then(nothing, (error: unknown) => {
      if (this.#settling === call) this.#settling = undefined;
      throw error;
    });
  }
}

/** Never empty, which would mean that nothing failed, and no longer than the server keeps. */
function describe(error: unknown): string {
  const text = (error instanceof Error ? error.message || error.name : String(error)) || "failed";
  return text.slice(0, 256).replace(/\p{Surrogate}/gu, "\uFFFD");
}

function nothing(): void {}
