import type { MessageInitShape } from "@bufbuild/protobuf";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import {
  EventKind,
  type GetMessageResponseSchema,
  type GetOverviewResponseSchema,
  type MailboxStatsSchema,
  type MessageFilter,
  MessageState,
  Period,
} from "../../sdk/gen/messagebox/v1/mailbox_service_pb.ts";
import type { Inspected } from "../delivery/inspect.ts";
import { sizeOf } from "../delivery/leased.ts";
import type { MailboxStats, Overview } from "../delivery/overview.ts";
import type { Selection } from "../delivery/scan.ts";
import type { Caller } from "../directory/account.ts";
import { noMailboxes } from "../directory/mailbox-lookup.ts";
import { checkName } from "../directory/names.ts";
import { everyMessage } from "../mailbox/filter.ts";
import { parseMessageId, receipt } from "../mailbox/ids.ts";
import { checkLabel, checkLimit } from "../mailbox/limits.ts";
import { isBlocked } from "../mailbox/order-rules.ts";
import { liveLease } from "../mailbox/run.ts";
import type { Traffic } from "../mailbox/traffic.ts";
import type { Backlog } from "../store/segment-counts.ts";
import { toWireMessage } from "./message-conversion.ts";
import { enumTable, toDuration, toTimestamp } from "./scalars.ts";

export const states = enumTable("state", {
  delayed: MessageState.DELAYED,
  ready: MessageState.READY,
  leased: MessageState.LEASED,
  dead: MessageState.DEAD,
  acked: MessageState.ACKED,
  expired: MessageState.EXPIRED,
  deleted: MessageState.DELETED,
  replaced: MessageState.REPLACED,
});

const eventKinds = enumTable("event", {
  posted: EventKind.POSTED,
  delivered: EventKind.DELIVERED,
  lapsed: EventKind.LAPSED,
  released: EventKind.RELEASED,
  failed: EventKind.FAILED,
  died: EventKind.DIED,
  redriven: EventKind.REDRIVEN,
  acked: EventKind.ACKED,
  expired: EventKind.EXPIRED,
  deleted: EventKind.DELETED,
  cancelled: EventKind.CANCELLED,
  replaced: EventKind.REPLACED,
  ignored: EventKind.IGNORED,
});

export const periods = enumTable("period", {
  lastHour: Period.LAST_HOUR,
  lastDay: Period.LAST_DAY,
  lastMonth: Period.LAST_MONTH,
});

export function toSelection(filter: MessageFilter | undefined): Selection {
  if (!filter) return { mailboxes: noMailboxes, ids: [], filter: everyMessage };
  for (const list of ["ids", "senders", "states"] as const) checkLimit(list, filter[list].length, "batchItems");
  for (const label of ["type", "ref", "owner"] as const) checkLabel(label, filter[label]);
  return {
    mailboxes: filter,
    ids: filter.ids.map(parseMessageId),
    filter: {
      states: [...new Set(filter.states.map(states.fromWire))],
      senders: filter.senders.map((sender) => checkName("a sender's name", sender)),
      type: filter.type,
      ref: filter.ref,
      owner: filter.owner,
      startAt: filter.startTime ? timestampMs(filter.startTime) : everyMessage.startAt,
      endAt: filter.endTime ? timestampMs(filter.endTime) : everyMessage.endAt,
    },
  };
}

export function toMessageInfo(
  { identity }: Caller,
  inspected: Inspected,
): MessageInitShape<typeof GetMessageResponseSchema> {
  const { run, segment, envelope, content } = inspected;
  const message = toWireMessage(inspected, content);
  const held = liveLease(run);
  const posted = { kind: "posted", at: segment.postedAt, endpoint: envelope.sender } as const;
  return {
    message,
    state: states.toWire(run.state),
    blocked: isBlocked(segment, run, inspected.index),
    owner: held?.owner,
    ownerEndpoint: held?.endpoint,
    receipt: held?.endpointId === identity._id ? receipt(message.id, held.id) : "",
    deliveries: run.deliveries,
    failures: run.failures,
    timeline: [posted, ...run.timeline].map(({ kind, at, ...rest }) => ({
      ...rest,
      kind: eventKinds.toWire(kind),
      time: toTimestamp(at),
    })),
    bodyKept: content !== undefined,
    size: sizeOf(inspected),
    readyTime: toTimestamp(run.state === "delayed" ? run.readyAt : Infinity),
    leaseEndTime: toTimestamp(held?.endsAt ?? Infinity),
    expireTime: toTimestamp(run.expiresAt),
  };
}

export function toWireStats(stats: MailboxStats, now: number): MessageInitShape<typeof MailboxStatsSchema> {
  return {
    [stats.mailbox.kind]: stats.mailbox.name,
    ...toWireBacklog(stats.backlog, now),
    lastHour: toWireTraffic(stats.lastHour),
    lastDay: toWireTraffic(stats.lastDay),
    lastMonth: toWireTraffic(stats.lastMonth),
  };
}

export function toWireOverview(
  { backlog, series }: Overview,
  now: number,
): MessageInitShape<typeof GetOverviewResponseSchema> {
  return {
    ...toWireBacklog(backlog, now),
    traffic: series.map(({ startAt, traffic }) => ({
      startTime: toTimestamp(startAt),
      traffic: toWireTraffic(traffic),
    })),
  };
}

function toWireBacklog({ delayed, ready, leased, dead, heldGroups, oldestAt }: Backlog, now: number) {
  return { delayed, ready, leased, dead, heldGroups, oldestAge: toDuration(now - oldestAt) };
}

function toWireTraffic(traffic: Traffic): Record<string, bigint> {
  return Object.fromEntries(Object.entries(traffic).map(([kind, count]) => [kind, BigInt(count)]));
}
