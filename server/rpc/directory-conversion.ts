import type { MessageInitShape } from "@bufbuild/protobuf";
import type { FieldMask } from "@bufbuild/protobuf/wkt";
import * as wire from "../../sdk/gen/messagebox/v1/directory_pb.ts";
import type { Account, Topic } from "../directory/account.ts";
import type { Profile } from "../directory/identities.ts";
import type { SettingsPatch } from "../mailbox/settings.ts";
import type { AccountRecord, Direction, IdentityRecord, SiteRecord } from "../store/directory-records.ts";
import { enumTable, toTimestamp } from "./scalars.ts";
import { toSettingsPatch, toWireSettings } from "./settings-conversion.ts";
import { chosenFields } from "./update-mask.ts";

export const directions = enumTable("direction", {
  toBackend: wire.Direction.TO_BACKEND,
  toDevice: wire.Direction.TO_DEVICE,
  request: wire.Direction.REQUEST,
  any: wire.Direction.ANY,
});

export const endpointKinds = enumTable("kind", {
  device: wire.EndpointKind.DEVICE,
  backend: wire.EndpointKind.BACKEND,
});

export function toTopicChange(
  topic: wire.Topic,
  mask?: FieldMask,
): { direction: Direction | undefined; settings: SettingsPatch } {
  const isChosen = chosenFields(wire.TopicSchema, topic, ["direction", "settings"], mask);
  return {
    direction: isChosen("direction") ? directions.fromWire(topic.direction) : undefined,
    settings: toSettingsPatch(topic.settings, (field) => isChosen(`settings.${field}`)),
  };
}

export function toProfile(endpoint: wire.Endpoint, mask?: FieldMask): Profile {
  const isChosen = chosenFields(wire.EndpointSchema, endpoint, ["grants", "manageTopics"], mask);
  return {
    ...(isChosen("grants") && { grants: endpoint.grants }),
    ...(isChosen("manageTopics") && { manageTopics: endpoint.manageTopics }),
  };
}

export function toAccountChange(account: wire.Account, mask?: FieldMask): Partial<AccountRecord> {
  const isChosen = chosenFields(wire.AccountSchema, account, ["createTopicsOnPost"], mask);
  return { ...(isChosen("createTopicsOnPost") && { createTopicsOnPost: account.createTopicsOnPost }) };
}

export function toWireAccount({
  name,
  createTopicsOnPost = false,
}: AccountRecord): MessageInitShape<typeof wire.AccountSchema> {
  return { name, createTopicsOnPost };
}

export function toWireSite({ name, createdAt }: SiteRecord): MessageInitShape<typeof wire.SiteSchema> {
  return { name, createTime: toTimestamp(createdAt) };
}

export function toWireTopic({
  name,
  direction,
  settings,
  createdAt,
}: Topic): MessageInitShape<typeof wire.TopicSchema> {
  return {
    name,
    direction: directions.toWire(direction),
    settings: toWireSettings(settings),
    createTime: toTimestamp(createdAt),
  };
}

export function toWireAdminKey({ name, site, keyHash, disabled, createdAt }: IdentityRecord) {
  const usable = disabled ? wire.KeyState.DISABLED : wire.KeyState.ACTIVE;
  return { name, site, keyState: keyHash ? usable : wire.KeyState.REVOKED, createTime: toTimestamp(createdAt) };
}

export function toWireEndpoint(
  account: Account,
  endpoint: IdentityRecord,
): MessageInitShape<typeof wire.EndpointSchema> {
  return {
    ...toWireAdminKey(endpoint),
    kind: endpointKinds.toWire(endpoint.kind === "device" ? "device" : "backend"),
    manageTopics: endpoint.manageTopics ?? false,
    grants: endpoint.grants?.flatMap(({ topicId, post, read }) => {
      const topic = account.topicById(topicId);
      return topic ? { topic: topic.name, post, read } : [];
    }),
  };
}
