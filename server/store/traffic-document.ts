import type { Traffic } from "../mailbox/traffic.ts";

/** What passed through one mailbox in one minute, hour or day. */
export interface TrafficDocument extends Partial<Traffic> {
  mailbox: string;
  spanMs: number;
  startAt: number;
  removeAt: Date;
}
