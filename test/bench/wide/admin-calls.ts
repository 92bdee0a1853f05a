import assert from "node:assert/strict";
import { Direction, duration, EndpointKind, paginate } from "@messagebox/sdk";
import { allSites, idleListener } from "./fill.ts";
import { betweenBackends, ignoreMissing } from "./props.ts";

/** A row that makes one call, with the request that `prepare` gives. */
const call =
  (method, prepare = () => ({})) =>
  async ({ admin, props }) => {
    const request = await prepare(props, admin.admin);
    return () => admin.admin[method](request);
  };

const fullPage = () => ({ pageSize: 1000 });
const newDevice = async (props) => ({ name: (await props.device()).name });
const newListener = async (props) => ({ name: await props.listener() });
const mask = (...paths) => ({ updateMask: { paths } });

export const adminCalls = {
  GetSettings: call("getSettings"),
  GetAccount: call("getAccount"),
  UpdateAccount: call("updateAccount", () => ({
    account: { createTopicsOnPost: false },
    ...mask("create_topics_on_post"),
  })),

  CreateSite: call("createSite", (props) => ({ site: { name: props.name("deleteSite") } })),
  ListSites: call("listSites", fullPage),
  DeleteSite: call("deleteSite", async (props) => ({ name: await props.site() })),

  CreateTopic: call("createTopic", (props) => ({
    topic: { name: props.name("deleteTopic"), direction: Direction.ANY },
  })),
  GetTopic: call("getTopic", () => ({ name: "deep" })),
  ListTopics: call("listTopics", fullPage),
  UpdateTopic: call("updateTopic", () => ({
    topic: { name: "deep", settings: { lease: duration("1m") } },
    ...mask("settings.lease"),
  })),
  "DeleteTopic, with 10,000 messages": call("deleteTopic", async (props) => ({
    name: await props.topic({ holding: 10_000 }),
  })),
  "PurgeTopic, of 10,000 messages": call("purgeTopic", async (props) => ({
    name: await props.topic({ holding: 10_000 }),
  })),
  "CopyTopic, to up to 20 sites": call("copyTopic", async (props, admin) => {
    const [name, sites] = [await props.topic(), allSites(props.size).slice(0, 20)];
    for (const site of sites) props.onClear(() => admin.deleteTopic({ name: `${site}/${name}` }).catch(ignoreMissing));
    return { name, sites };
  }),

  CreateEndpoint: call("createEndpoint", (props) => ({
    endpoint: { name: props.name("deleteEndpoint"), kind: EndpointKind.DEVICE, site: "site-0" },
  })),
  GetEndpoint: call("getEndpoint", (props) => ({ name: props.anyDevice() })),
  "ListEndpoints, up to 1,000": call("listEndpoints", fullPage),
  "ListEndpoints, by prefix": call("listEndpoints", (props) => ({ namePrefix: props.anyDevice() })),
  "ListEndpoints, the back-ends": call("listEndpoints", () => ({ kind: EndpointKind.BACKEND })),
  "ListEndpoints, all of a site":
    ({ admin, props }) =>
    async () => {
      let count = 0;
      const request = { site: "site-1", kind: EndpointKind.DEVICE };
      for await (const { endpoints } of paginate(admin.admin.listEndpoints, request)) count += endpoints.length;
      assert.equal(count, props.size.devices / props.size.sites);
    },
  UpdateEndpoint: call("updateEndpoint", (props) => ({
    endpoint: { name: props.anyDevice(), feedSettings: { paused: false } },
    ...mask("feed_settings.paused"),
  })),
  DeleteEndpoint: call("deleteEndpoint", newDevice),

  CreateAdminKey: call("createAdminKey", (props) => ({ adminKey: { name: props.name("deleteAdminKey") } })),
  ListAdminKeys: call("listAdminKeys"),
  DeleteAdminKey: call("deleteAdminKey", async (props) => ({ name: await props.adminKey() })),
  RotateKey: call("rotateKey", newDevice),
  DisableKey: call("disableKey", newDevice),
  EnableKey: call("enableKey", newDevice),
  RevokeKey: call("revokeKey", newDevice),

  CreateEnrollmentCode: call("createEnrollmentCode", (props) => ({
    enrollmentCode: { name: props.name("deleteEnrollmentCode"), site: "site-0" },
  })),
  ListEnrollmentCodes: call("listEnrollmentCodes", fullPage),
  DeleteEnrollmentCode: call("deleteEnrollmentCode", async (props) => ({
    name: (await props.code()).enrollmentCode.name,
  })),

  CreateRoute: call("createRoute", (props) => ({ route: { name: props.name("deleteRoute"), ...betweenBackends } })),
  ListRoutes: call("listRoutes", fullPage),
  DeleteRoute: call("deleteRoute", async (props) => ({ name: await props.route() })),
  CheckRoute: call("checkRoute", (props) => ({ sender: props.anyDevice(), receiver: props.anyDevice(), type: "chat" })),

  CreateListener: call("createListener", async (props) => ({
    listener: { ...idleListener, topic: await props.topic(), name: props.name("deleteListener") },
  })),
  GetListener: call("getListener", () => ({ name: "wms-0" })),
  ListListeners: call("listListeners", fullPage),
  UpdateListener: call("updateListener", () => ({ listener: { name: "wms-0", batchSize: 50 }, ...mask("batch_size") })),
  RotateListenerSecret: call("rotateListenerSecret", newListener),
  DeleteListener: call("deleteListener", newListener),

  ListAuditRecords: call("listAuditRecords", fullPage),
  "ListAuditRecords, of a site manager": async ({ admin, props, protocol }) => {
    const { key } = await admin.admin.createAdminKey({
      adminKey: { name: props.name("deleteAdminKey"), site: "site-1" },
    });
    const manager = props.connect(key, protocol);
    await manager.admin.getSettings();
    return () => manager.admin.listAuditRecords();
  },
};
