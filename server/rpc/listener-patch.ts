import type { FieldMask } from "@bufbuild/protobuf/wkt";
import { type Listener, ListenerSchema } from "../../sdk/gen/messagebox/v1/listener_pb.ts";
import { second } from "../base/clock.ts";
import type { ListenerPatch } from "../listeners/manage.ts";
import { atLeastOne, toMs } from "./scalars.ts";
import { chosenFields } from "./update-mask.ts";

const converters: Record<string, (listener: Listener) => ListenerPatch> = {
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
  const isChosen = chosenFields(ListenerSchema, listener, Object.keys(converters), mask);
  const chosen = Object.entries(converters).filter(([field]) => isChosen(field));
  return Object.assign({}, ...chosen.map(([, convert]) => convert(listener)));
}
