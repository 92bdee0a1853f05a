import { Direction } from "@messagebox/sdk";
import { choiceField, listField } from "../forms/basic-fields.tsx";
import { lifetimeField, tuningFields } from "../mailboxes/settings-fields.ts";

export const directionLabels: Partial<Record<Direction, string>> = {
  [Direction.TO_BACKEND]: "To back-end",
  [Direction.TO_DEVICE]: "To device",
  [Direction.REQUEST]: "Request",
  [Direction.ANY]: "Any direction",
};

export const rareTopicFields = {
  ...tuningFields,
  readers: listField({ label: "Named readers", description: "If any are named, they alone may read." }),
};

export const topicFields = {
  direction: choiceField({ label: "Direction", description: "Who posts, and who reads." }, directionLabels),
  lifetime: { ...lifetimeField, labels: { ...lifetimeField.labels, placeholder: "None" } },
  ...rareTopicFields,
};
