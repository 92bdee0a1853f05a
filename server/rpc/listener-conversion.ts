import type { MessageInitShape } from "@bufbuild/protobuf";
import type { FieldMask } from "@bufbuild/protobuf/wkt";
import { type Listener, ListenerSchema, ListenerState } from "../../sdk/gen/messagebox/v1/listener_pb.ts";
import { second } from "../base/clock.ts";
import type { ListenerPatch } from "../listeners/manage.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import { type Backlog, depthOf } from "../store/segment-counts.ts";
import { atLeastOne, toDuration, toMs, toTimestamp } from "./scalars.ts";
import { chosenFields } from "./update-mask.ts";

const readers: Record<string, (listener: Listener) => ListenerPatch> = {
  url: ({ url }) => ({ url }),
  packager: ({ packager }) => ({ packager: packager || undefined }),
  batchSize: ({ batchSize }) => ({ batchSize: atLeastOne("batch_size", batchSize, "batchItems") }),
  batchWait: ({ batchWait }) => ({ batchWaitMs: toMs("batch_wait", batchWait, "waitMs") }),
  timeout: ({ timeout }) => ({ timeoutMs: toMs("timeout", timeout, "waitMs", second) }),
  maxInFlight: ({ maxInFlight }) => ({ maxInFlight: atLeastOne("max_in_flight", maxInFlight, "requestsInFlight") }),
  capturing: ({ capturing }) => ({ capturing }),
  sending: ({ sending }) => ({ sending }),
};

export function toListenerPatch(listener: Listener, mask?: FieldMask): ListenerPatch {
  const isChosen = chosenFields(ListenerSchema, listener, Object.keys(readers), mask);
  const chosen = Object.entries(readers).filter(([field]) => isChosen(field));
  return Object.assign({}, ...chosen.map(([, read]) => read(listener)));
}

export function toWireListener(
  listener: ListenerRecord,
  backlog: Backlog,
  now: number,
): MessageInitShape<typeof ListenerSchema> {
  const { name, url, packager, batchSize, maxInFlight, capturing, sending, outage, lastError } = listener;
  return {
    ...{ name, url, packager, batchSize, maxInFlight, capturing, sending },
    [listener.mailboxKind]: listener.mailboxName,
    batchWait: toDuration(listener.batchWaitMs),
    timeout: toDuration(listener.timeoutMs),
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
