import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { newKey } from "../sdk/node.ts";
import { openBox } from "./support/box.ts";
import { SteppedClock } from "./support/stepped-clock.ts";
import { openStream } from "./support/stream.ts";

// Every role against every call. The tables say who is let through; everyone else must be refused.

const roles = {
  A: "the account's admin",
  M: "the manager of lyon",
  B: "a back-end for all sites",
  T: "a back-end for lyon that manages topics",
  L: "a back-end for lyon",
  G: "a back-end for lyon with grants on the account's topics",
  D: "a device in lyon",
  E: "a device in lyon with grants on the any-direction topics",
  O: "a device in oslo",
  X: "the admin of another account",
  N: "a caller with an unknown key",
};

/** For each topic: who may post, ask, read, oversee (inspect and operate on all its messages) and manage it. */
const topics = {
  up: { direction: "TO_BACKEND", post: "ADEO", ask: "", read: "ABG", oversee: "ABG", manage: "A" },
  down: { direction: "TO_DEVICE", post: "ABG", ask: "", read: "ADEO", oversee: "AB", manage: "A" },
  ask: { direction: "REQUEST", post: "ADEO", ask: "ADEO", read: "ABG", oversee: "ABG", manage: "A" },
  any: { direction: "ANY", post: "ABGE", ask: "ABGE", read: "ABGE", oversee: "ABG", manage: "A" },
  "lyon/up": { direction: "TO_BACKEND", post: "AMDE", ask: "", read: "AMBTLG", oversee: "AMBTLG", manage: "AMT" },
  "lyon/down": { direction: "TO_DEVICE", post: "AMBTLG", ask: "", read: "AMDE", oversee: "AMBTLG", manage: "AMT" },
  "lyon/ask": { direction: "REQUEST", post: "AMDE", ask: "AMDE", read: "AMBTLG", oversee: "AMBTLG", manage: "AMT" },
  "lyon/any": { direction: "ANY", post: "AMBTLGE", ask: "AMBTLGE", read: "AMBTLGE", oversee: "AMBTLG", manage: "AMT" },
  "lyon/named": {
    direction: "TO_DEVICE",
    readers: ["D", "helper"],
    post: "AMBTLG",
    ask: "",
    read: "D",
    oversee: "AMT",
    manage: "AMT",
  },
  "oslo/up": { direction: "TO_BACKEND", post: "AO", ask: "", read: "AB", oversee: "AB", manage: "A" },
  "oslo/down": { direction: "TO_DEVICE", post: "AB", ask: "", read: "AO", oversee: "AB", manage: "A" },
};

let box;
/** An admin that is none of the roles, and sends and holds the messages that they try to reach. */
let helper;
const clients = {};
let namesMade = 0;
const newName = () => `made-${namesMade++}`;

const posted = async (topic) => (await helper.post(topic, "secret", { ref: newName() })).id;
const held = async (topic) => helper.getMessage((await helper.post(topic, "secret", { owner: newName() })).id);
const nonEmpty = (list) => (list?.length > 0 ? list : Promise.reject({ reason: "NOT_FOUND" }));
const withOthersReceipt = (name, extra) => ({
  who: () => "",
  async attempt(client, topic) {
    const { receipt } = await held(topic);
    return client.call(name, name === "Respond" ? { receipt, ...extra } : { receipts: [receipt] });
  },
});
const admins = (rights) => rights.oversee.replace(/[^AM]/g, "");

const topicCalls = {
  Post: { who: (rights) => rights.post, attempt: (client, topic) => client.call("Post", { messages: [{ topic }] }) },
  Request: {
    who: (rights) => rights.ask,
    attempt: (client, topic) => client.call("Request", { message: { topic, lifetime: "1s" }, wait: "0s" }),
  },
  Poll: { who: (rights) => rights.read, attempt: (client, topic) => client.call("Poll", { topics: [topic] }) },
  Subscribe: {
    who: (rights) => rights.read,
    async attempt({ key }, topic) {
      const opening = openStream(box.generatedClient(key, { protocol: "grpc-web" }), {
        topics: [topic],
        maxUnackedMessages: 1,
      });
      (
        await opening.catch((error) =>
          Promise.reject({ reason: { 5: "NOT_FOUND", 7: "PERMISSION_DENIED", 16: "UNAUTHENTICATED" }[error.code] }),
        )
      ).close();
      await box.readers(0);
    },
  },
  Ack: withOthersReceipt("Ack"),
  Release: withOthersReceipt("Release"),
  Extend: withOthersReceipt("Extend"),
  Respond: withOthersReceipt("Respond", { refusal: "no" }),
  GetResponse: {
    who: () => "",
    attempt: async (client, topic) => client.call("GetResponse", { id: await posted(topic) }),
  },
  GetMessage: {
    who: (rights) => rights.oversee,
    attempt: async (client, topic) => client.call("GetMessage", { id: await posted(topic) }),
  },
  ListMessages: {
    who: (rights) => rights.oversee,
    async attempt(client, topic) {
      const { id, ref } = (await held(topic)).message;
      const filters = [
        { topics: [topic] },
        { ids: [id] },
        { senders: ["helper"] },
        { states: ["MESSAGE_STATE_LEASED"], ref },
      ];
      const pages = await Promise.allSettled(
        filters.map((filter) => client.call("ListMessages", { filter, pageSize: 1000 })),
      );
      return nonEmpty(pages.flatMap(({ value }) => value?.messages ?? []).filter(({ message }) => message.id === id));
    },
  },
  ListOwners: {
    who: (rights) => rights.oversee,
    async attempt(client, topic) {
      const { owner } = await held(topic);
      return nonEmpty(
        (await client.call("ListOwners", { pageSize: 1000 })).owners?.filter((each) => each.owner === owner),
      );
    },
  },
  Assign: {
    who: (rights) => rights.read,
    attempt: async (client, topic) => client.call("Assign", { ids: [await posted(topic)], owner: "w" }),
  },
  "Assign to another endpoint": {
    who: (rights) => rights.oversee,
    attempt: async (client, topic) =>
      client.call("Assign", { ids: [await posted(topic)], owner: "w", ownerEndpoint: "helper" }),
  },
  ReleaseMessages: {
    who: () => "",
    async attempt(client, topic) {
      const { message, owner } = await held(topic);
      return client.call("ReleaseMessages", { ids: [message.id], owner });
    },
  },
  "ReleaseMessages by force": {
    who: admins,
    attempt: async (client, topic) =>
      client.call("ReleaseMessages", { ids: [(await held(topic)).message.id], force: true }),
  },
  DeleteMessages: {
    who: (rights) => rights.oversee,
    attempt: async (client, topic) => client.call("DeleteMessages", { ids: [await posted(topic)] }),
  },
  "DeleteMessages by force": {
    who: admins,
    attempt: async (client, topic) =>
      client.call("DeleteMessages", { ids: [(await held(topic)).message.id], force: true }),
  },
  CancelMessages: {
    who: () => "",
    attempt: async (client, topic) => client.call("CancelMessages", { ids: [await posted(topic)] }),
  },
  Redrive: {
    who: (rights) => rights.oversee,
    attempt: (client, topic) => client.call("Redrive", { filter: { topics: [topic] } }),
  },
  "Redrive by id": {
    // Nobody redrives a request.
    who: (rights) => (rights.direction === "REQUEST" ? "" : rights.oversee),
    async attempt(client, topic) {
      const { message } = await held(topic);
      await message.reject("no");
      return nonEmpty((await client.call("Redrive", { filter: { ids: [message.id] } })).redriven ? [1] : []);
    },
  },
  ExtendLifetime: {
    who: (rights) => rights.oversee,
    attempt: (client, topic) => client.call("ExtendLifetime", { filter: { topics: [topic] }, lifetime: "1s" }),
  },
  GetStats: {
    who: (rights) => rights.oversee,
    attempt: (client, topic) => client.call("GetStats", { topics: [topic] }),
  },
  GetTopic: {
    who: (rights) => rights.post + rights.read + rights.oversee,
    attempt: (client, name) => client.call("GetTopic", { name }),
  },
  ListTopics: {
    who: (rights) => rights.post + rights.read + rights.oversee,
    attempt: async (client, topic) =>
      nonEmpty((await client.call("ListTopics", { pageSize: 1000 })).topics?.filter(({ name }) => name === topic)),
  },
  UpdateTopic: {
    who: (rights) => rights.manage,
    attempt: (client, name) => client.call("UpdateTopic", { topic: { name, settings: { lease: "60s" } } }),
  },
  PurgeTopic: { who: (rights) => rights.manage, attempt: (client, name) => client.call("PurgeTopic", { name }) },
};

const made = async (call, field, record) => (await helper.call(call, { [field]: record }))[field].name;
const topicIn = (prefix) => made("CreateTopic", "topic", { name: prefix + newName(), direction: "DIRECTION_ANY" });
const endpointIn = (site) =>
  made("CreateEndpoint", "endpoint", { name: newName(), kind: "ENDPOINT_KIND_BACKEND", site });
const adminKeyIn = (site) => made("CreateAdminKey", "adminKey", { name: newName(), site });
const prefixOf = (site) => (site ? `${site}/` : "");
const byAdmins = { "": "A", lyon: "AM", oslo: "A" };
const byTopicManagers = { "": "A", lyon: "AMT", oslo: "A" };
const named = (make) => async (site) => ({ name: await make(site) });

/**
 * Who may make each call on something of the account (""), of lyon and of oslo. X gets through only
 * within its own account.
 */
const accountCalls = {
  GetSettings: { who: { "": "AMBTLGDEOX" } },
  GetAccount: { who: { "": "AMX" } },
  UpdateAccount: { who: { "": "AX" }, request: () => ({ account: { createTopicsOnPost: false } }) },
  CreateSite: { who: { "": "AX" }, request: () => ({ site: { name: newName() } }) },
  ListSites: { who: { "": "AMX" } },
  DeleteSite: { who: { "": "A" }, request: named(() => made("CreateSite", "site", { name: newName() })) },
  CreateTopic: {
    who: { "": "AX", lyon: "AMTX", oslo: "AX" },
    request: (site) => ({ topic: { name: prefixOf(site) + newName(), direction: "DIRECTION_ANY" } }),
  },
  DeleteTopic: { who: byTopicManagers, request: named((site) => topicIn(prefixOf(site))) },
  CopyTopic: {
    who: { lyon: "A", oslo: "A" },
    request: async (site) => ({ name: await topicIn(site === "lyon" ? "oslo/" : "lyon/"), sites: [site] }),
  },
  CreateEndpoint: {
    who: { "": "AX", lyon: "AMX", oslo: "AX" },
    request: (site) => ({ endpoint: { name: newName(), kind: "ENDPOINT_KIND_BACKEND", site } }),
  },
  GetEndpoint: { who: byAdmins, request: named(endpointIn) },
  ListEndpoints: { who: { "": "AMX", lyon: "AMX", oslo: "AX" }, request: (site) => ({ site }) },
  UpdateEndpoint: {
    who: byAdmins,
    request: async (site) => ({ endpoint: { name: await endpointIn(site), manageTopics: true } }),
  },
  DeleteEndpoint: { who: byAdmins, request: named(endpointIn) },
  CreateAdminKey: {
    who: { "": "AX", lyon: "AMX", oslo: "AX" },
    request: (site) => ({ adminKey: { name: newName(), site } }),
  },
  ListAdminKeys: { who: { "": "AMX" } },
  DeleteAdminKey: { who: byAdmins, request: named(adminKeyIn) },
  RotateKey: { who: byAdmins, request: named(adminKeyIn) },
  DisableKey: { who: byAdmins, request: named(endpointIn) },
  EnableKey: { who: byAdmins, request: named(endpointIn) },
  RevokeKey: { who: byAdmins, request: named(endpointIn) },
};

/** A new device of the site with one message from `helper` in its feed. */
async function feedIn(site) {
  const name = await made("CreateEndpoint", "endpoint", { name: newName(), kind: "ENDPOINT_KIND_DEVICE", site });
  return { name, ...(await helper.send(name, "secret")) };
}
const idInFeed = async (site) => ({ ids: [(await feedIn(site)).id] });
const sitesFeed = async (site) => ({ feeds: [(await feedIn(site)).name] });
const routeIn = (site) => ({
  name: newName(),
  sender: site ? { site } : { kind: "ENDPOINT_KIND_BACKEND" },
  type: "unused",
  receiver: { site: site || "lyon" },
});
const listenerIn = async (site) => ({
  name: newName(),
  topic: await topicIn(prefixOf(site)),
  url: "http://127.0.0.1/",
  sending: false,
});
const madeListener = async (site) => made("CreateListener", "listener", await listenerIn(site));
const bySiteAdmins = { lyon: "AM", oslo: "A" };
const everyEndpoint = { "": "BTLGDEO" };

Object.assign(accountCalls, {
  CreateEnrollmentCode: { who: { lyon: "AMX", oslo: "AX" }, request: (site) => ({ enrollmentCode: { site } }) },
  ListEnrollmentCodes: { who: { "": "AMX" } },
  DeleteEnrollmentCode: {
    who: bySiteAdmins,
    request: named((site) => made("CreateEnrollmentCode", "enrollmentCode", { site })),
  },
  CreateRoute: { who: { "": "AX", lyon: "AMX", oslo: "AX" }, request: (site) => ({ route: routeIn(site) }) },
  ListRoutes: { who: { "": "AMX" } },
  DeleteRoute: { who: byAdmins, request: named((site) => made("CreateRoute", "route", routeIn(site))) },
  CheckRoute: {
    who: byAdmins,
    request: async (site) => ({ sender: await endpointIn(site), receiver: await endpointIn(site) }),
  },
  GetOverview: { who: { "": "AMX", lyon: "AMX", oslo: "AX" }, request: (site) => ({ site }) },
  CreateListener: { who: byAdmins, request: async (site) => ({ listener: await listenerIn(site) }) },
  "CreateListener of a feed": {
    who: byAdmins,
    request: async (site) => ({ listener: { ...(await listenerIn(site)), topic: "", feed: await endpointIn(site) } }),
  },
  GetListener: { who: byAdmins, request: named(madeListener) },
  ListAuditRecords: { who: { "": "AMX" } },
  ListListeners: { who: { "": "AMX" } },
  UpdateListener: {
    who: byAdmins,
    request: async (site) => ({ listener: { name: await madeListener(site), batchSize: 5 } }),
  },
  RotateListenerSecret: { who: byAdmins, request: named(madeListener) },
  DeleteListener: { who: byAdmins, request: named(madeListener) },
  Enroll: {
    who: { lyon: "AMBTLGDEOXN" },
    request: async (site) => ({
      code: (await helper.call("CreateEnrollmentCode", { enrollmentCode: { site } })).code,
      name: newName(),
      key: newKey(),
    }),
  },
  RotateOwnKey: { who: { "": "AMBTLGDEOX" }, request: (_, { key }) => ({ key: key.padEnd(32, "x") }) },
  SetSubscriptions: { who: everyEndpoint },
  "SetSubscriptions of another": { who: byAdmins, request: async (site) => ({ endpoint: await endpointIn(site) }) },
  GetSubscriptions: { who: everyEndpoint },
  "GetSubscriptions of another": { who: byAdmins, request: async (site) => ({ endpoint: await endpointIn(site) }) },
  Fetch: { who: everyEndpoint },
  "Poll of its feed": { who: everyEndpoint, request: () => ({ feed: true }) },
  Confirm: { who: { lyon: "", oslo: "" }, request: idInFeed },
  RollCall: { who: { lyon: "A" }, request: async (sites) => ({ id: (await helper.post({ sites }, "secret")).id }) },
  "Post to a feed": {
    who: { lyon: "AMBTLG", oslo: "AB" },
    request: async (site) => ({ messages: [{ to: [(await feedIn(site)).name] }] }),
  },
  "GetMessage in a feed": { who: bySiteAdmins, request: async (site) => ({ id: (await feedIn(site)).id }) },
  "ListMessages of a feed": { who: bySiteAdmins, request: async (site) => ({ filter: await sitesFeed(site) }) },
  "GetStats of a feed": { who: bySiteAdmins, request: sitesFeed },
  "DeleteMessages in a feed": { who: bySiteAdmins, request: idInFeed },
  "Assign in a feed": { who: { lyon: "" }, request: async (site) => ({ ...(await idInFeed(site)), owner: "w" }) },
  "Poll of notices": {
    who: { "": "ABX", lyon: "AMBTLGX", oslo: "ABX" },
    request: (site) => ({ topics: [`${prefixOf(site)}$notices`] }),
  },
});

const refusals = ["NO_ROUTE", "UNAUTHENTICATED", "PERMISSION_DENIED", "WRONG_DIRECTION", "NOT_FOUND", "HELD_BY_OTHER"];

/** The roles that get through, as letters. Any failure that is not a refusal of access fails the test. */
async function admitted(attempt) {
  let letters = "";
  for (const role of Object.keys(roles)) {
    await attempt(clients[role]).then(
      () => (letters += role),
      (error) => expect(refusals, `${roles[role]}: ${error.message}`).toContain(error.reason),
    );
  }
  return letters;
}

const inOrder = (letters) =>
  Object.keys(roles)
    .filter((role) => letters.includes(role))
    .join("");

beforeAll(async () => {
  box = await openBox({ clock: new SteppedClock() });
  const adminKey = async (name, site) =>
    box.client((await box.admin.call("CreateAdminKey", { adminKey: { name, site } })).key);
  const grantsOn = (...names) => names.map((topic) => ({ topic, post: true, read: true }));
  helper = await adminKey("helper");
  clients.D = await box.addEndpoint("D", "DEVICE", { site: "lyon" });
  for (const [name, { direction, readers }] of Object.entries(topics)) await box.addTopic(name, direction, { readers });
  Object.assign(clients, {
    A: box.admin,
    M: await adminKey("M", "lyon"),
    B: box.backend,
    T: await box.addEndpoint("T", "BACKEND", { site: "lyon", manageTopics: true }),
    L: await box.addEndpoint("L", "BACKEND", { site: "lyon" }),
    G: await box.addEndpoint("G", "BACKEND", { site: "lyon", grants: grantsOn("up", "down", "ask", "any") }),
    E: await box.addEndpoint("E", "DEVICE", { site: "lyon", grants: grantsOn("any", "lyon/any") }),
    O: await box.addEndpoint("O", "DEVICE", { site: "oslo" }),
    X: await box.addAccount("globex"),
    N: box.client("mbx_unknown"),
  });
});
afterAll(() => box.close());

test("the tables name every call that the server offers", () => {
  const offered = box.server.gateway.services.flatMap(({ methods }) => methods.map(({ name }) => name));
  const covered = Object.keys({ ...topicCalls, ...accountCalls }).filter((name) => !name.includes(" "));
  expect(covered.sort()).toEqual(offered.sort());
});

describe("on every topic", () => {
  test.for(Object.keys(topicCalls))("%s lets through those it should, and nobody else", async (name) => {
    const { who, attempt } = topicCalls[name];
    const [expected, actual] = [{}, {}];
    for (const [topic, rights] of Object.entries(topics)) {
      expected[topic] = inOrder(who(rights));
      actual[topic] = await admitted((client) => attempt(client, topic));
      await helper.call("PurgeTopic", { name: topic });
    }
    expect(actual).toEqual(expected);
  });
});

describe("in the account and each site", () => {
  test.for(Object.keys(accountCalls))("%s lets through those it should, and nobody else", async (name) => {
    const { who, request = () => ({}) } = accountCalls[name];
    const actual = {};
    for (const site of Object.keys(who)) {
      actual[site] = await admitted(async (client) => client.call(name.split(" ")[0], await request(site, client)));
    }
    expect(actual).toEqual(who);
  });
});

test("a topic of the same name in another account is another topic", async () => {
  await box.addTopic("up", "TO_BACKEND", {}, clients.X);
  await clients.D.post("up", "acme's");

  expect(await clients.X.poll("up")).toEqual([]);
  await clients.X.call("DeleteTopic", { name: "up" });
  expect(await clients.B.poll("up")).toMatchObject([{ body: "acme's" }]);
});

test("a pattern reads only the sites that the caller covers", async () => {
  await Promise.all([clients.D.post("./up", "lyon's"), clients.O.post("./up", "oslo's")]);

  expect(await clients.L.poll("*/up", { maxMessages: 9 })).toMatchObject([{ body: "lyon's" }]);
  expect(await clients.B.poll("*/up", { maxMessages: 9 })).toMatchObject([{ body: "oslo's" }]);
});

test("a device inspects what it sent or holds, and no longer what it has let go", async () => {
  const sent = await clients.D.post("up", "sent");
  await helper.post("down", "held");
  const [delivery] = await clients.D.poll("down");
  await clients.E.post("up", "another's");
  const visible = async () =>
    (await clients.D.call("ListMessages", { filter: { topics: ["up", "down"], states: [2, 3] } })).messages.map(
      ({ message }) => message.id,
    );

  expect(await visible()).toEqual(expect.arrayContaining([sent.id, delivery.id]));
  expect((await clients.D.call("ListMessages", { filter: { senders: ["E"] } })).messages).toBeUndefined();
  await delivery.release();
  expect(await visible()).not.toContain(delivery.id);
  await expect(clients.D.getMessage(delivery.id)).rejects.toMatchObject({ reason: "NOT_FOUND" });
  await expect(clients.D.call("DeleteMessages", { ids: [delivery.id] })).rejects.toMatchObject({
    reason: "PERMISSION_DENIED",
  });
});
