import { AckMode, Coalescing, Ordering } from "@messagebox/sdk";
import { choiceField, countField, durationField, listField, switchField } from "../forms/basic-fields.tsx";

export const lifetimeField = durationField({
  label: "Lifetime",
  placeholder: "Default",
  description: "How long a message waits before it expires, such as 30m, 24h or 7d.",
});

/** What topics and feeds have in common, beside the lifetime. */
export const tuningFields = {
  lease: durationField({ label: "Lease", description: "How long a reader may hold a message." }),
  ackMode: choiceField<AckMode>(
    { label: "Ack mode" },
    { [AckMode.EXPLICIT]: "Explicit: at least once", [AckMode.ON_READ]: "On read: at most once" },
  ),
  maxFailures: countField({ label: "Failures before dead" }),
  maxDeliveries: countField({ label: "Deliveries before dead" }),
  minBackoff: durationField({ label: "First back-off", description: "Doubled after each further failure." }),
  maxBackoff: durationField({ label: "Longest back-off" }),
  ordering: choiceField<Ordering>(
    { label: "Ordering" },
    { [Ordering.NONE]: "None", [Ordering.BY_GROUP]: "By group", [Ordering.BY_SENDER]: "By sender" },
  ),
  coalescing: choiceField<Coalescing>(
    { label: "Coalescing", description: "Keeps one waiting message for each record." },
    {
      [Coalescing.NONE]: "None",
      [Coalescing.KEEP_LATEST]: "Keep the latest",
      [Coalescing.KEEP_FIRST]: "Keep the first",
    },
  ),
  history: durationField({ label: "History", description: "How long a message's key and fate are kept." }),
  maxDepth: countField({ label: "Depth limit", description: "Posts are refused beyond it." }),
  warnAtPercent: countField({ label: "Warn at percent", description: "Of the lifetime. 0 for never." }),
  requiredHeaders: listField({ label: "Required headers" }),
  keepExpiredBodies: switchField({ label: "Keep expired bodies" }),
  keepAckedBodies: switchField({ label: "Keep acked bodies" }),
  skipDead: switchField({ label: "Let a group pass a dead message" }),
};

export const feedFields = { lifetime: lifetimeField, ...tuningFields };
