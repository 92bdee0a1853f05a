import type { MessageInitShape } from "@bufbuild/protobuf";
import type * as wire from "./gen/messagebox/v1/message_pb.ts";
import type { SubscribeRequestSchema } from "./gen/messagebox/v1/message_service_pb.ts";
import type { ReceiptCalls } from "./receipts.ts";

/** A subscription, as its intake sees it. */
export interface Demand {
  readonly request: MessageInitShape<typeof SubscribeRequestSchema>;
  readonly heartbeatMs: number;
  readonly maxUnacked: number;
  /** To be called before each call that resumes. */
  onResume(): void;
  /** Called once for each outage. */
  onOutage(error: unknown): void;
  /** The receipts that it renews by itself. */
  held(): ReadonlySet<string>;
  /** Waits until it can take at least so many more messages, and gives how many. */
  room(atLeast: number): Promise<number>;
}

export interface Frame {
  readonly deliveries: readonly wire.Delivery[];
  readonly expiredWhileAway: number;
  /** The earliest `leaseNow()` at which the server can have sent a delivery. Default: its arrival. */
  sentAfter?(delivery: wire.Delivery): number;
}

/** Where a subscription's deliveries come from, and where their fate goes. */
export interface Intake {
  readonly reader: string;
  frames(demand: Demand, stopped: AbortSignal): AsyncIterable<Frame>;
  callsFor(delivery: wire.Delivery): ReceiptCalls;
  /** Frees what was still on its way when the subscription stopped. */
  letGo(): Promise<unknown>;
}
