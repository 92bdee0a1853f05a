import type { MessageInitShape } from "@bufbuild/protobuf";
import type { FieldMask } from "@bufbuild/protobuf/wkt";
import * as wire from "../../sdk/gen/messagebox/v1/directory_pb.ts";
import { invalid } from "../base/refusal.ts";
import type { Account } from "../directory/account.ts";
import type { AccountChange } from "../directory/accounts.ts";
import type { Profile } from "../directory/identities.ts";
import { feedSettingsOf, type Topic } from "../directory/mailboxes.ts";
import type { NamedParty } from "../directory/routes.ts";
import type { SettingsPatch } from "../mailbox/settings.ts";
import type {
  AccountRecord,
  CodeRecord,
  Direction,
  EndpointKind,
  IdentityRecord,
  Party,
  RouteRecord,
  SiteRecord,
} from "../store/directory-records.ts";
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
  const isChosen = chosenFields(wire.EndpointSchema, endpoint, ["grants", "manageTopics", "feedSettings"], mask);
  return {
    ...(isChosen("grants") && { grants: endpoint.grants }),
    ...(isChosen("manageTopics") && { manageTopics: endpoint.manageTopics }),
    feedSettings: toSettingsPatch(endpoint.feedSettings, (field) => isChosen(`feedSettings.${field}`)),
  };
}

export function toAccountChange(account: wire.Account, mask?: FieldMask): AccountChange {
  const isChosen = chosenFields(wire.AccountSchema, account, ["createTopicsOnPost", "feedSettings"], mask);
  return {
    ...(isChosen("createTopicsOnPost") && { createTopicsOnPost: account.createTopicsOnPost }),
    feedSettings: toSettingsPatch(account.feedSettings, (field) => isChosen(`feedSettings.${field}`)),
  };
}

export function toWireAccount(account: AccountRecord): MessageInitShape<typeof wire.AccountSchema> {
  const { name, createTopicsOnPost = false } = account;
  return { name, createTopicsOnPost, feedSettings: toWireSettings(feedSettingsOf(account, undefined)) };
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
  backlog = 0,
): MessageInitShape<typeof wire.EndpointSchema> {
  return {
    ...toWireAdminKey(endpoint),
    kind: endpointKinds.toWire(endpoint.kind === "device" ? "device" : "backend"),
    manageTopics: endpoint.manageTopics ?? false,
    feedSettings: toWireSettings(feedSettingsOf(account.record, endpoint)),
    lastSeenTime: toTimestamp(endpoint.lastSeenAt ?? Infinity),
    appVersion: endpoint.appVersion,
    backlog,
    grants: endpoint.grants?.flatMap(({ topicId, post, read }) => {
      const topic = account.topicById(topicId);
      return topic ? { topic: topic.name, post, read } : [];
    }),
  };
}

export function toParty(side: string, party: wire.Party | undefined): NamedParty {
  const { case: by, value } = party?.who ?? {};
  if (by === undefined) throw invalid(`a route's ${side} must be an endpoint, a site or a kind`);
  return { by, name: typeof value === "number" ? endpointKinds.fromWire(value) : (value ?? "") };
}

export function toWireRoute({ name, sender, type, receiver }: RouteRecord): MessageInitShape<typeof wire.RouteSchema> {
  return { name, sender: toWireParty(sender), type, receiver: toWireParty(receiver) };
}

function toWireParty({ by, name }: Party): MessageInitShape<typeof wire.PartySchema> {
  return {
    who: by === "kind" ? { case: by, value: endpointKinds.toWire(name as EndpointKind) } : { case: by, value: name },
  };
}

export function toWireCode({
  name,
  site,
  endpoint,
  maxUses,
  uses,
  removeAt,
}: CodeRecord): MessageInitShape<typeof wire.EnrollmentCodeSchema> {
  return { name, site, endpoint: endpoint?.name, maxUses, uses, expireTime: toTimestamp(removeAt.getTime()) };
}
