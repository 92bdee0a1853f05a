import { create, type MessageInitShape } from "@bufbuild/protobuf";
import {
  AckMode,
  Coalescing,
  type MailboxSettings,
  MailboxSettingsSchema,
  Ordering,
} from "../../sdk/gen/messagebox/v1/directory_pb.ts";
import { second } from "../base/clock.ts";
import { invalid } from "../base/refusal.ts";
import type { Settings, SettingsPatch } from "../mailbox/settings.ts";
import { atLeastOne, enumTable, toDuration, toLeaseMs, toLifetimeMs, toMs } from "./scalars.ts";

const ackModes = enumTable("ack_mode", { explicit: AckMode.EXPLICIT, onRead: AckMode.ON_READ });

const orderings = enumTable("ordering", {
  none: Ordering.NONE,
  byGroup: Ordering.BY_GROUP,
  bySender: Ordering.BY_SENDER,
});

const coalescings = enumTable("coalescing", {
  none: Coalescing.NONE,
  keepLatest: Coalescing.KEEP_LATEST,
  keepFirst: Coalescing.KEEP_FIRST,
});

type Field = Exclude<keyof MailboxSettings, `$${string}`>;

const converters: Record<Field, (settings: MailboxSettings) => SettingsPatch> = {
  lifetime: ({ lifetime }) => ({ lifetimeMs: toLifetimeMs(lifetime) }),
  history: ({ history }) => ({ historyMs: toMs("history", history, "lifetimeMs", second) }),
  keepExpiredBodies: ({ keepExpiredBodies }) => ({ keepExpiredBodies }),
  keepAckedBodies: ({ keepAckedBodies }) => ({ keepAckedBodies }),
  ackMode: ({ ackMode }) => ({ ackOnRead: ackMode ? ackModes.fromWire(ackMode) === "onRead" : undefined }),
  lease: ({ lease }) => ({ leaseMs: toLeaseMs(lease) }),
  maxFailures: ({ maxFailures }) => ({ maxFailures: atLeastOne("max_failures", maxFailures) }),
  minBackoff: ({ minBackoff }) => ({ minBackoffMs: toMs("min_backoff", minBackoff, "delayMs") }),
  maxBackoff: ({ maxBackoff }) => ({ maxBackoffMs: toMs("max_backoff", maxBackoff, "delayMs") }),
  maxDeliveries: ({ maxDeliveries }) => ({ maxDeliveries: atLeastOne("max_deliveries", maxDeliveries) }),
  paused: ({ paused }) => ({ paused }),
  requiredHeaders: ({ requiredHeaders }) => ({
    requiredHeaders: requiredHeaders.length > 0 ? requiredHeaders : undefined,
  }),
  readers: ({ readers }) => ({ readers }),
  maxDepth: ({ maxDepth }) => ({ maxDepth: atLeastOne("max_depth", maxDepth) }),
  ordering: ({ ordering }) => ({ ordering: ordering ? orderings.fromWire(ordering) : undefined }),
  coalescing: ({ coalescing }) => ({ coalescing: coalescing ? coalescings.fromWire(coalescing) : undefined }),
  skipDead: ({ skipDead }) => ({ skipDead }),
  warnAtPercent({ warnAtPercent }) {
    if (warnAtPercent && (warnAtPercent < 0 || warnAtPercent > 99)) {
      throw invalid("warn_at_percent must be from 0 to 99");
    }
    return { warnAtPercent };
  },
};

export function toSettingsPatch(
  given: MailboxSettings | undefined,
  isChosen: (field: string) => boolean,
): SettingsPatch {
  const settings = given ?? create(MailboxSettingsSchema);
  const chosen = Object.entries(converters).filter(([field]) => isChosen(field));
  return Object.assign({}, ...chosen.map(([, convert]) => convert(settings)));
}

export function toWireSettings(settings: Settings): MessageInitShape<typeof MailboxSettingsSchema> {
  const { keepExpiredBodies, keepAckedBodies, maxFailures, maxDeliveries, paused, maxDepth } = settings;
  return {
    lifetime: toDuration(settings.lifetimeMs),
    history: toDuration(settings.historyMs),
    keepExpiredBodies,
    keepAckedBodies,
    ackMode: ackModes.toWire(settings.ackOnRead ? "onRead" : "explicit"),
    lease: toDuration(settings.leaseMs),
    maxFailures,
    minBackoff: toDuration(settings.minBackoffMs),
    maxBackoff: toDuration(settings.maxBackoffMs),
    maxDeliveries,
    paused,
    requiredHeaders: [...settings.requiredHeaders],
    readers: [...settings.readers],
    maxDepth,
    warnAtPercent: settings.warnAtPercent,
    ordering: orderings.toWire(settings.ordering),
    coalescing: coalescings.toWire(settings.coalescing),
    skipDead: settings.skipDead,
  };
}
