import type { Availability } from "../store/availability.ts";
import type { DepthGauge } from "./depth-gauge.ts";
import type { Dispatcher } from "./dispatcher.ts";
import type { FairShare } from "./fair-share.ts";
import type { GroupKeeper } from "./group-keeper.ts";
import type { LossCounter } from "./loss-counter.ts";
import type { Presence } from "./presence.ts";
import type { Writing } from "./segment-editor.ts";
import type { SegmentInserter } from "./segment-inserter.ts";
import type { SegmentWatch } from "./segment-watch.ts";
import type { SendQueue } from "./send-queue.ts";
import type { StreamRegistry } from "./stream-registry.ts";
import type { TrafficMeter } from "./traffic-meter.ts";

/** The parts of a server that hold state. Each call is a function over these. */
export interface Engine extends Writing {
  readonly availability: Availability;
  readonly fairShare: FairShare;
  readonly inserter: SegmentInserter;
  readonly groups: GroupKeeper;
  readonly dispatcher: Dispatcher;
  readonly watch: SegmentWatch;
  readonly streams: StreamRegistry;
  readonly sendQueue: SendQueue;
  readonly depth: DepthGauge;
  readonly traffic: TrafficMeter;
  readonly losses: LossCounter;
  readonly presence: Presence;
}
