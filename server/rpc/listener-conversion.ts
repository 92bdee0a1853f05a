import type { MessageInitShape } from "@bufbuild/protobuf";
import { type ListenerSchema, ListenerState } from "../../sdk/gen/messagebox/v1/listener_pb.ts";
import type { ListenerRecord, ListenerSettings } from "../store/listener-record.ts";
import { type Backlog, depthOf } from "../store/segment-counts.ts";
import { toDuration, toTimestamp } from "./scalars.ts";

export function toWireListenerSettings(settings: ListenerSettings) {
  const { url, packager, batchSize, maxInFlight, capturing, sending } = settings;
  const [batchWait, timeout] = [settings.batchWaitMs, settings.timeoutMs].map(toDuration);
  return { url, packager, batchSize, batchWait, timeout, maxInFlight, capturing, sending };
}

export function toWireListener(
  listener: ListenerRecord,
  backlog: Backlog,
  now: number,
): MessageInitShape<typeof ListenerSchema> {
  const { name, sending, outage, lastError } = listener;
  return {
    name,
    ...toWireListenerSettings(listener),
    [listener.mailboxKind]: listener.mailboxName,
    createTime: toTimestamp(listener.createdAt),
    status: {
      state: stateOf(listener, now),
      backlog: depthOf(backlog) - backlog.dead,
      dead: backlog.dead,
      lastError: lastError?.message,
      lastErrorTime: toTimestamp(lastError?.at ?? Infinity),
      lastSuccessTime: toTimestamp(listener.lastSuccessAt ?? Infinity),
      downTime: toTimestamp(outage?.since ?? Infinity),
      nextTryTime: toTimestamp(sending && outage ? outage.retryAt : Infinity),
    },
  };
}

function stateOf({ sending, sender, outage }: ListenerRecord, now: number): ListenerState {
  if (!sending) return ListenerState.OFF;
  if (sender.until <= now) return ListenerState.NO_SERVER;
  return outage ? ListenerState.DOWN : ListenerState.SENDING;
}
