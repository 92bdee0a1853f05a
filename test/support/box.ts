import { createClient } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { pino } from "pino";
import { test as base, expect } from "vitest";
import { AdminService, connect, EndpointService, MailboxService, MessageService } from "../../sdk/node.ts";
import { createLog } from "../../server/base/log.ts";
import { createAccount } from "../../server/directory/accounts.ts";
import { startServer } from "../../server/start.ts";
import { isSharded, shardCollections } from "../../server/store/sharding.ts";
import { dropDatabase, newDatabaseUri, reusedDatabase } from "./databases.ts";
import { SteppedClock } from "./stepped-clock.ts";

export const protocols = ["grpc", "grpc-web", "connect"];

/** A call as curl would make it. A refusal throws, with the error's reason. */
export async function callJson(server, key, name, request = {}) {
  const service = [MessageService, MailboxService, EndpointService, AdminService].find(({ methods }) =>
    methods.some((each) => each.name === name),
  );
  const response = await fetch(`${server.httpUrl}/${service.typeName}/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body: JSON.stringify(request),
  });
  const reply = await response.json();
  if (response.ok) return reply;
  const reason = reply.details?.[0].debug.reason.replace("ERROR_REASON_", "");
  throw Object.assign(new Error(reply.message), { ...reply, reason, status: response.status });
}

/** Matches the error of a refused call. */
export function refusal(reason, text = "") {
  return { reason, message: expect.stringContaining(text) };
}

/** A server on a database as it is. */
export async function openEmptyBox({ clock, mongodbUri = newDatabaseUri(), ...serverOptions }) {
  const logs = [];
  const log = createLog("debug", { write: (line) => logs.push(JSON.parse(line)) });
  const servers = [];
  const clients = [];

  const box = {
    logs,
    mongodbUri,

    async addServer(options) {
      const server = await startServer({
        mongodbUri,
        host: "127.0.0.1",
        httpPort: 0,
        grpcPort: 0,
        listenerAllow: ["127.0.0.1"],
        log,
        clock,
        ...serverOptions,
        ...options,
      });
      servers.push(server);
      return server;
    },

    /** An SDK client, which also carries its key and a way to make plain JSON calls. */
    client(key, { server = box.server, protocol = "grpc", ...options } = {}) {
      const client = connect({ url: protocol === "grpc" ? server.grpcUrl : server.httpUrl, key, protocol, ...options });
      clients.push(client);
      return Object.assign(client, { key, call: (name, request) => callJson(server, key, name, request) });
    },

    /** Connect's own client for MessageService, with nothing of our SDK in between. */
    generatedClient(key, { server = box.server, protocol = "grpc", ...options } = {}) {
      const authorize = (next) => (request) => {
        request.header.set("authorization", `Bearer ${key}`);
        return next(request);
      };
      const common = { httpVersion: "1.1", baseUrl: server.httpUrl, interceptors: [authorize], ...options };
      const transports = {
        grpc: () => createGrpcTransport({ ...common, httpVersion: "2", baseUrl: server.grpcUrl }),
        "grpc-web": () => createGrpcWebTransport(common),
        connect: () => createConnectTransport({ useBinaryFormat: false, ...common }),
      };
      return createClient(MessageService, transports[protocol]());
    },

    async addAccount(name) {
      const admin = box.client(await createAccount(box.server.engine.directory, name));
      for (const site of ["lyon", "oslo"]) await admin.call("CreateSite", { site: { name: site } });
      return admin;
    },

    async addEndpoint(name, kind, profile = {}, admin = box.admin) {
      const { key } = await admin.call("CreateEndpoint", {
        endpoint: { name, kind: `ENDPOINT_KIND_${kind}`, ...profile },
      });
      return box.client(key);
    },

    addTopic(name, direction, settings, admin = box.admin) {
      return admin.call("CreateTopic", { topic: { name, direction: `DIRECTION_${direction}`, settings } });
    },

    updateTopic(name, settings, updateMask) {
      return box.admin.call("UpdateTopic", { topic: { name, settings }, updateMask });
    },

    updateFeed(name, feedSettings) {
      return box.admin.call("UpdateEndpoint", { endpoint: { name, feedSettings } });
    },

    addListener(name, listener) {
      return box.admin.call("CreateListener", { listener: { name, ...listener } });
    },

    async stateOf(id) {
      return (await box.admin.call("GetMessage", { id })).state.replace("MESSAGE_STATE_", "");
    },

    async statsOf(topic) {
      return (await box.admin.mailbox.getStats({ topics: [topic] })).mailboxes[0];
    },

    /** Resolves once this many polls and streams are open on the server. */
    readers(count, server = box.server) {
      return expect.poll(() => server.engine.dispatcher.load.readers).toBe(count);
    },

    /** Logs a change without the insert that a change stream would report. */
    async logSilently(change) {
      const { changes, db } = box.database;
      const entries = await changes.find().sort({ _id: 1 }).toArray();
      await db.collection("staged").insertMany([...entries, { _id: entries.at(-1)._id + 1, changes: [change] }]);
      await db.renameCollection("staged", "changes", { dropTarget: true });
    },

    async stop() {
      await Promise.all(clients.map((client) => client.close()));
      await Promise.all(servers.map((server) => server.stop()));
    },

    close: () => box.stop().then(() => dropDatabase(mongodbUri)),
  };

  box.server = await box.addServer();
  box.database = box.server.engine.database;
  if (await isSharded(box.database)) await shardCollections(box.database);
  return box;
}

/**
 * A server on a database of its own, with the account `acme`, the sites `lyon` and `oslo`, and three
 * clients: `admin`, `backend` (named `erp`, for all sites) and `device` (named `scanner`, in `lyon`).
 */
export async function openBox(options) {
  const box = await openEmptyBox(options);
  box.admin = await box.addAccount("acme");
  box.backend = await box.addEndpoint("erp", "BACKEND");
  box.device = await box.addEndpoint("scanner", "DEVICE", { site: "lyon" });
  return box;
}

async function useBox(database, options, use) {
  const box = await openBox({ ...options, mongodbUri: await database.emptied() });
  await use(box);
  const faults = box.logs.filter(({ level }) => level >= pino.levels.values.error);
  await box.stop();
  expect(faults).toEqual([]);
}

/** `box` runs on the stepped `clock`, and `liveBox` on the database's. Either fails its test if it logs a fault. */
export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  clock: ({}, use) => use(new SteppedClock()),
  reusedDatabase: [
    // biome-ignore lint/correctness/noEmptyPattern: as above.
    async ({}, use) => {
      const database = reusedDatabase();
      await use(database);
      await database.drop();
    },
    { scope: "file" },
  ],
  box: ({ reusedDatabase, clock }, use) => useBox(reusedDatabase, { clock }, use),
  liveBox: ({ reusedDatabase }, use) => useBox(reusedDatabase, {}, use),
});

export function texts(messages) {
  return messages.map((message) => message.text());
}

export function range(count) {
  return Array.from({ length: count }, (_, index) => index);
}

export async function collect(items) {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
}

export function deferred() {
  let resolve;
  const promise = new Promise((settle) => {
    resolve = settle;
  });
  return Object.assign(promise, { resolve });
}
