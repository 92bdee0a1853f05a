import type { MessageInitShape } from "@bufbuild/protobuf";
import { BatchedCall } from "./batched-call.ts";
import { type Duration, duration } from "./duration.ts";
import type { ItemResult } from "./gen/messagebox/v1/error_pb.ts";
import {
  MessageService,
  type ReleaseRequestSchema,
  type RespondRequestSchema,
} from "./gen/messagebox/v1/message_service_pb.ts";
import type { Rpc } from "./rpc.ts";

const { method } = MessageService;

export type Answer = MessageInitShape<typeof RespondRequestSchema>["answer"];
type HowReleased = Pick<MessageInitShape<typeof ReleaseRequestSchema>, "error" | "delay" | "reject">;

/** The calls that take a receipt. */
export interface ReceiptCalls {
  ack(receipt: string): Promise<unknown>;
  release(receipt: string, how: HowReleased): Promise<unknown>;
  extend(receipt: string, lease: Duration | undefined): Promise<unknown>;
  respond(receipt: string, answer: Answer): Promise<unknown>;
}

/** Makes them at once. Those without options travel in batches. */
export class Receipts implements ReceiptCalls {
  readonly #rpc: Rpc;
  readonly #acks: BatchedCall<string, ItemResult>;
  readonly #releases: BatchedCall<string, ItemResult>;
  readonly #renewals: BatchedCall<string, ItemResult>;

  constructor(rpc: Rpc, maxAcks?: number) {
    this.#rpc = rpc;
    this.#acks = new BatchedCall(rpc, method.ack, (receipts) => ({ receipts }), maxAcks);
    this.#releases = new BatchedCall(rpc, method.release, (receipts) => ({ receipts }));
    this.#renewals = new BatchedCall(rpc, method.extend, (receipts) => ({ receipts }));
  }

  ack(receipt: string): Promise<unknown> {
    return this.#acks.add(receipt);
  }

  release(receipt: string, how: HowReleased): Promise<unknown> {
    const { error, delay, reject } = how;
    if (!error && !delay && !reject) return this.#releases.add(receipt);
    return this.#rpc.retry(() => this.#rpc.call(method.release, { receipts: [receipt], error, delay, reject }));
  }

  extend(receipt: string, lease: Duration | undefined): Promise<unknown> {
    if (lease === undefined) return this.#renewals.add(receipt);
    return this.#rpc.retry(() => this.#rpc.call(method.extend, { receipts: [receipt], lease: duration(lease) }));
  }

  respond(receipt: string, answer: Answer): Promise<unknown> {
    return this.#rpc.retry(() => this.#rpc.call(method.respond, { receipt, answer }));
  }

  async flushed(): Promise<void> {
    await Promise.all([this.#acks.flushed(), this.#releases.flushed(), this.#renewals.flushed()]);
  }
}
