import { type AdminService, CopyTopicResponseSchema } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { invalid } from "../base/refusal.ts";
import { version } from "../base/version.ts";
import { purgeTopic } from "../delivery/operate.ts";
import type { Engine } from "../delivery/parts.ts";
import { getAccount, updateAccount } from "../directory/accounts.ts";
import * as identities from "../directory/identities.ts";
import * as sites from "../directory/sites.ts";
import * as topics from "../directory/topics.ts";
import { limits } from "../mailbox/limits.ts";
import {
  directions,
  endpointKinds,
  toAccountChange,
  toProfile,
  toTopicChange,
  toWireAccount,
  toWireAdminKey,
  toWireEndpoint,
  toWireSite,
  toWireTopic,
} from "./directory-conversion.ts";
import { itemsReply } from "./errors.ts";
import type { Handlers } from "./handlers.ts";
import { namedAfter, pageByName } from "./paging.ts";

export function adminHandlers(engine: Engine, configuration: Record<string, string>): Handlers<typeof AdminService> {
  const { directory } = engine;
  return {
    async getSettings(_, { caller: { identity } }) {
      return { version, limits, caller: identity.name, configuration: identity.kind === "admin" ? configuration : {} };
    },

    async getAccount(_, { caller }) {
      return { account: toWireAccount(await getAccount(directory, caller)) };
    },
    async updateAccount({ account, updateMask }, { caller }) {
      return {
        account: toWireAccount(
          await updateAccount(directory, caller, toAccountChange(given("account", account), updateMask)),
        ),
      };
    },

    async createSite({ site }, { caller }) {
      return { site: toWireSite(await sites.createSite(directory, caller, given("site", site).name)) };
    },
    async listSites(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        sites.listSites(directory, caller, after, limit),
      );
      return { sites: entries.map(toWireSite), nextPageToken };
    },
    deleteSite: ({ name }, { caller }) => done(sites.deleteSite(directory, caller, name)),

    async createTopic(request, { caller }) {
      const topic = given("topic", request.topic);
      const definition = { ...toTopicChange(topic), direction: directions.fromWire(topic.direction) };
      return { topic: toWireTopic(await topics.createTopic(directory, caller, topic.name, definition)) };
    },
    async getTopic({ name }, { caller }) {
      return { topic: toWireTopic(await topics.getTopic(directory, caller, name)) };
    },
    async listTopics(request, { caller }) {
      const all = await topics.listTopics(directory, caller, request.site);
      const { entries, nextPageToken } = await pageByName(request, async (after, limit) =>
        namedAfter(all, after, limit),
      );
      return { topics: entries.map(toWireTopic), nextPageToken };
    },
    async updateTopic(request, { caller }) {
      const topic = given("topic", request.topic);
      return {
        topic: toWireTopic(
          await topics.updateTopic(directory, caller, topic.name, toTopicChange(topic, request.updateMask)),
        ),
      };
    },
    deleteTopic: ({ name }, { caller }) => done(topics.deleteTopic(directory, caller, name)),
    async purgeTopic({ name }, call) {
      return { deleted: (await purgeTopic({ parts: engine, ...call }, name)).changed };
    },
    async copyTopic(request, call) {
      return itemsReply(
        CopyTopicResponseSchema,
        await topics.copyTopic(directory, call.caller, request.name, request.sites),
        call,
      );
    },

    async createEndpoint(request, { caller }) {
      const endpoint = given("endpoint", request.endpoint);
      const definition = {
        name: endpoint.name,
        site: endpoint.site,
        kind: endpointKinds.fromWire(endpoint.kind),
        ...toProfile(endpoint),
      };
      const { identity, key } = await identities.createIdentity(directory, caller, definition);
      return { endpoint: toWireEndpoint(caller.account, identity), key };
    },
    async getEndpoint({ name }, { caller }) {
      return {
        endpoint: toWireEndpoint(caller.account, await identities.getIdentity(directory, caller, "endpoint", name)),
      };
    },
    async listEndpoints(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        identities.listIdentities(directory, caller, { group: "endpoint", site: request.site, after, limit }),
      );
      return { endpoints: entries.map((endpoint) => toWireEndpoint(caller.account, endpoint)), nextPageToken };
    },
    async updateEndpoint(request, { caller }) {
      const endpoint = given("endpoint", request.endpoint);
      const updated = await identities.updateProfile(
        directory,
        caller,
        endpoint.name,
        toProfile(endpoint, request.updateMask),
      );
      return { endpoint: toWireEndpoint(caller.account, updated) };
    },
    deleteEndpoint: ({ name }, { caller }) => done(identities.deleteIdentity(directory, caller, "endpoint", name)),

    async createAdminKey({ adminKey }, { caller }) {
      const { name, site } = given("admin_key", adminKey);
      const { identity, key } = await identities.createIdentity(directory, caller, { kind: "admin", name, site });
      return { adminKey: toWireAdminKey(identity), key };
    },
    async listAdminKeys(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        identities.listIdentities(directory, caller, { group: "admin key", site: "", after, limit }),
      );
      return { adminKeys: entries.map(toWireAdminKey), nextPageToken };
    },
    deleteAdminKey: ({ name }, { caller }) => done(identities.deleteIdentity(directory, caller, "admin key", name)),

    async rotateKey({ name }, { caller }) {
      return { key: await identities.rotateKey(directory, caller, name) };
    },
    disableKey: ({ name }, { caller }) => done(identities.changeKey(directory, caller, name, "disable")),
    enableKey: ({ name }, { caller }) => done(identities.changeKey(directory, caller, name, "enable")),
    revokeKey: ({ name }, { caller }) => done(identities.changeKey(directory, caller, name, "revoke")),
  };
}

function given<Value>(field: string, value: Value | undefined): Value {
  if (value === undefined) throw invalid(`${field} must be given`);
  return value;
}

function done(work: Promise<void>): Promise<Record<string, never>> {
  return work.then(() => ({}));
}
