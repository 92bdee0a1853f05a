import type { FieldFlags } from "../fields/field-flags.ts";

/** The flags that choose mailboxes, for fields whose paths start with `prefix`. */
export function mailboxFlags(prefix = ""): FieldFlags {
  return {
    [`${prefix}topics`]: "in this topic",
    [`${prefix}feeds`]: { help: "in this endpoint's feed", value: "endpoint" },
    [`${prefix}feed`]: { help: "in the feed of the key's own endpoint", name: "own-feed" },
  };
}

export const filterFlags: FieldFlags = {
  ...mailboxFlags("filter."),
  "filter.ids": { help: "with this id", value: "id" },
  "filter.states": "in this state",
  "filter.senders": "from this sender",
  "filter.type": "of this type",
  "filter.ref": { help: "with this reference", value: "text" },
  "filter.owner": { help: "held under this label", name: "held-by", value: "label" },
  "filter.startTime": {
    help: "posted since then: 2h (ago), 2030-01-31 (UTC) or 2030-01-31T08:00:00+01:00",
    name: "since",
  },
  "filter.endTime": { help: "posted before then", name: "before" },
};
