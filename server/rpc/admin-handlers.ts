import { type AdminService, CopyTopicResponseSchema } from "../../sdk/gen/messagebox/v1/admin_service_pb.ts";
import { version } from "../base/version.ts";
import { purgeTopic } from "../delivery/act-by-filter.ts";
import { backlogsOf } from "../delivery/backlogs.ts";
import type { Engine } from "../delivery/parts.ts";
import { managedSite } from "../directory/access.ts";
import type { Caller } from "../directory/account.ts";
import { getAccount, updateAccount } from "../directory/accounts.ts";
import * as codes from "../directory/enrollment-codes.ts";
import * as identities from "../directory/identities.ts";
import * as keyChanges from "../directory/key-changes.ts";
import { listManaged } from "../directory/records.ts";
import * as routes from "../directory/routes.ts";
import * as sites from "../directory/sites.ts";
import * as topics from "../directory/topics.ts";
import { type ListenerRules, listenerDefaults } from "../listeners/manage.ts";
import { timeOfStamp } from "../mailbox/ids.ts";
import { checkLabel, limits } from "../mailbox/limits.ts";
import { feedDefaults, topicDefaults } from "../mailbox/settings.ts";
import { listAudit } from "../store/audit-queries.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { depthOf } from "../store/segment-counts.ts";
import {
  directions,
  endpointKinds,
  toAccountChange,
  toParty,
  toProfile,
  toTopicChange,
  toWireAccount,
  toWireAdminKey,
  toWireCode,
  toWireEndpoint,
  toWireRoute,
  toWireSite,
  toWireTopic,
} from "./directory-conversion.ts";
import { itemsReply } from "./errors.ts";
import { done, given, type Handlers } from "./handlers.ts";
import { toWireListenerSettings } from "./listener-conversion.ts";
import { listenerHandlers } from "./listener-handlers.ts";
import { namedAfter, pageByName, pageOf } from "./paging.ts";
import { toMs, toTimestamp } from "./scalars.ts";
import { toWireSettings } from "./settings-conversion.ts";

/** What the operator of this server has chosen. */
export interface Deployment {
  /** As GetSettings shows it. */
  readonly configuration: Record<string, string>;
  readonly listenerRules: ListenerRules;
}

export function adminHandlers(
  engine: Engine,
  { configuration, listenerRules }: Deployment,
): Handlers<typeof AdminService> {
  const { database, directory, presence } = engine;

  async function withBacklogs({ account }: Caller, endpoints: readonly IdentityRecord[]) {
    const backlogOf = await backlogsOf(
      engine,
      account.id,
      endpoints.map(({ _id }) => _id),
    );
    return endpoints.map((endpoint) => toWireEndpoint(account, endpoint, depthOf(backlogOf(endpoint._id))));
  }

  return {
    ...listenerHandlers(engine, listenerRules),

    async getSettings(_, { caller: { identity } }) {
      return {
        version,
        limits,
        caller: identity.name,
        callerId: identity._id,
        site: identity.site,
        time: toTimestamp(engine.clock.now()),
        topicDefaults: toWireSettings(topicDefaults),
        feedDefaults: toWireSettings(feedDefaults),
        listenerDefaults: toWireListenerSettings(listenerDefaults),
        ...(identity.kind === "admin" && { configuration, packagers: [...listenerRules.packagers.keys()] }),
      };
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
        listManaged(database.sites, caller, after, limit),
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
      const read = async () => [await identities.getIdentity(directory, caller, "endpoint", name)];
      return { endpoint: (await withBacklogs(caller, await presence.withLatest(read)))[0] };
    },
    async listEndpoints(request, { caller }) {
      checkLabel("name_prefix", request.namePrefix);
      const kinds = request.kind ? [endpointKinds.fromWire(request.kind)] : identities.kindsByNoun.endpoint;
      const query = { kinds, site: request.site, prefix: request.namePrefix.normalize("NFC") };
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        presence.withLatest(() => identities.listIdentities(directory, caller, { ...query, after, limit })),
      );
      return { endpoints: await withBacklogs(caller, entries), nextPageToken };
    },
    async updateEndpoint(request, { caller }) {
      const endpoint = given("endpoint", request.endpoint);
      const updated = await identities.updateProfile(
        directory,
        caller,
        endpoint.name,
        toProfile(endpoint, request.updateMask),
      );
      return { endpoint: (await withBacklogs(caller, [updated]))[0] };
    },
    deleteEndpoint: ({ name }, { caller }) => done(identities.deleteIdentity(directory, caller, "endpoint", name)),

    async createAdminKey({ adminKey }, { caller }) {
      const { name, site } = given("admin_key", adminKey);
      const { identity, key } = await identities.createIdentity(directory, caller, { kind: "admin", name, site });
      return { adminKey: toWireAdminKey(identity), key };
    },
    async listAdminKeys(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        identities.listIdentities(directory, caller, { kinds: ["admin"], site: "", after, limit }),
      );
      return { adminKeys: entries.map(toWireAdminKey), nextPageToken };
    },
    deleteAdminKey: ({ name }, { caller }) => done(identities.deleteIdentity(directory, caller, "admin key", name)),

    async rotateKey({ name }, { caller }) {
      return { key: await keyChanges.rotateKey(directory, caller, name) };
    },
    disableKey: ({ name }, { caller }) => done(keyChanges.changeKey(directory, caller, name, "disable")),
    enableKey: ({ name }, { caller }) => done(keyChanges.changeKey(directory, caller, name, "enable")),
    revokeKey: ({ name }, { caller }) => done(keyChanges.changeKey(directory, caller, name, "revoke")),

    async createEnrollmentCode({ enrollmentCode }, { caller }) {
      const { name, site, endpoint, maxUses, lifetime } = given("enrollment_code", enrollmentCode);
      const definition = { name, site, endpoint, maxUses, lifetimeMs: toMs("lifetime", lifetime, "delayMs", 1) };
      const { record, code } = await codes.createCode(directory, caller, definition);
      return { enrollmentCode: toWireCode(record), code };
    },
    async listEnrollmentCodes(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        listManaged(database.codes, caller, after, limit),
      );
      return { enrollmentCodes: entries.map(toWireCode), nextPageToken };
    },
    deleteEnrollmentCode: ({ name }, { caller }) => done(codes.deleteCode(directory, caller, name)),

    async createRoute({ route }, { caller }) {
      const { name, sender, type, receiver } = given("route", route);
      const definition = { name, type, sender: toParty("sender", sender), receiver: toParty("receiver", receiver) };
      return { route: toWireRoute(await routes.createRoute(directory, caller, definition)) };
    },
    async listRoutes(request, { caller }) {
      const { entries, nextPageToken } = await pageByName(request, (after, limit) =>
        listManaged(database.routes, caller, after, limit),
      );
      return { routes: entries.map(toWireRoute), nextPageToken };
    },
    deleteRoute: ({ name }, { caller }) => done(routes.deleteRoute(directory, caller, name)),

    async listAuditRecords(request, { caller: { identity, account } }) {
      const scope = { account: account.id, site: managedSite(identity, "") };
      const { entries, nextPageToken } = await pageOf(
        request,
        ([before], limit) => listAudit(database, { ...scope, before, limit }),
        ({ _id }) => [_id],
      );
      const auditRecords = entries.map((record) => ({ ...record, time: toTimestamp(timeOfStamp(record._id)) }));
      return { auditRecords, nextPageToken };
    },

    async checkRoute(request, { caller }) {
      const check = await routes.checkRoute(directory, caller, request);
      return { ...check, routes: check.routes.map(toWireRoute) };
    },
  };
}
