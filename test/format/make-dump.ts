import { rm, writeFile } from "node:fs/promises";
import { BSON } from "mongodb";
import { Coalescing, connect, Direction, duration, EndpointKind, Ordering } from "../../sdk/node.ts";
import { createLog } from "../../server/base/log.ts";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { createAccount } from "../../server/directory/accounts.ts";
import { startServer } from "../../server/start.ts";
import { migrations } from "../../server/store/format.ts";
import { scratchFolder } from "../support/cli.ts";
import { eventually } from "../support/mongod.ts";
import { SteppedClock } from "../support/stepped-clock.ts";

// Writes a database of the current format with every kind of record in it: `npx tsx test/format/make-dump.ts`.
// Run it once, when a format is released. The file then never changes.

const folder = await scratchFolder();
const mongodb = await startLocalMongodb(folder);
// So far ahead that the TTL index leaves the dump alone.
const clock = new SteppedClock(Date.UTC(2200, 0));
const server = await startServer({
  ...{ mongodbUri: mongodb.uri, host: "127.0.0.1", httpPort: 0, grpcPort: 0, listenerAllow: ["127.0.0.1"] },
  ...{ clock, log: createLog("warn") },
});
const { directory, database } = server.engine;
const clients = [];
const client = (key) => clients[clients.push(connect({ url: server.grpcUrl, key })) - 1];

const keys = { admin: await createAccount(directory, "acme") };
const { admin, mailbox } = client(keys.admin);
await admin.updateAccount({ account: { feedSettings: { history: duration("30d") } } });
await admin.createSite({ site: { name: "lyon" } });
const topics = {
  "lyon/plain": {},
  ordered: { ordering: Ordering.BY_GROUP },
  latest: { coalescing: Coalescing.KEEP_LATEST },
  first: { coalescing: Coalescing.KEEP_FIRST },
  asked: {},
  pushed: {},
};
for (const [name, settings] of Object.entries(topics))
  await admin.createTopic({ topic: { name, direction: Direction.ANY, settings } });
for (const endpoint of [
  { name: "erp", kind: EndpointKind.BACKEND },
  { name: "scanner", kind: EndpointKind.DEVICE, site: "lyon", grants: [{ topic: "asked", post: true }] },
  { name: "truck", kind: EndpointKind.DEVICE, site: "lyon" },
]) {
  keys[endpoint.name] = (await admin.createEndpoint({ endpoint })).key;
}
const [erp, scanner] = [client(keys.erp), client(keys.scanner)];
const party = (value) => ({ who: { case: "endpoint", value } });
await admin.createRoute({ route: { name: "chat", sender: party("scanner"), receiver: party("truck") } });
await scanner.endpoint.setSubscriptions({ subscriptions: [{ type: "price", tags: ["eu"] }] });
const { code } = await admin.createEnrollmentCode({ enrollmentCode: { site: "lyon", lifetime: duration("30d") } });
const { secret } = await admin.createListener({
  listener: { name: "hook", topic: "pushed", url: "http://127.0.0.1/", sending: false },
});

const ids = {};
const post = async (name, destination, options, body = name) => {
  ids[name] = (await erp.post(destination, body, options)).id;
};
const take = async (topic, options) => (await erp.poll(topic, options))[0];
await post("acked", "lyon/plain", { key: "key-1" });
await (await take("lyon/plain")).ack();
await post("dead", "lyon/plain");
await (await take("lyon/plain")).reject("no");
await post("leased", "lyon/plain");
const { receipt } = await take("lyon/plain", { lease: "1h", reader: "reader-1" });
await post("held", "lyon/plain", { owner: "worker" });
await post("deleted", "lyon/plain");
await mailbox.deleteMessages({ ids: [ids.deleted] });
await post("expired", "lyon/plain", { lifetime: "1s" });
await post("delayed", "lyon/plain", { delay: "1d" });
const labels = { type: "t", tags: ["a"], ref: "r", headers: { h: "🚜" } };
const trace = { traceparent: "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01" };
await Promise.all([
  post("text", "lyon/plain", { ...labels, trace }),
  post("binary", "lyon/plain", {}, Uint8Array.of(0, 255)),
]);
for (const name of ["head", "blocked"]) await post(name, "ordered", { group: "g" });
for (const name of ["replaced", "latest"]) await post(name, "latest", { record: "r" });
for (const name of ["first", "dropped"]) await post(name, "first", { record: "r" });
await post("pushed", "pushed");
await post("direct", { to: "scanner" });
await post("published", { publish: true }, { type: "price", tags: ["eu"], key: "key-2" });
await post("shared", { sites: "lyon" }, {}, "shared".padEnd(2000));
for (const name of ["answered", "pending"]) {
  ids[name] = await scanner.request("asked", name, { wait: 0, lifetime: "1d" }).catch(({ id }) => id);
  if (name === "answered") await (await take("asked")).respond("42");
}

clock.advance("5s");
await eventually("a notice", async () => (await mailbox.getStats({ topics: ["$notices"] })).mailboxes[0].ready > 0);
await Promise.all(clients.map((each) => each.close()));
const collections = {};
for (const collection of await database.db.collections())
  collections[collection.collectionName] = await collection
    .find({}, { promoteValues: false, promoteBuffers: false })
    .toArray();
const dump = BSON.EJSON.stringify({ collections }, { relaxed: false });
const known = { now: clock.now(), keys, code, secret, ids, receipt };
await writeFile(
  new URL(`${migrations.length + 1}.json`, import.meta.url),
  `${JSON.stringify({ known, ...JSON.parse(dump) })}\n`,
);
await server.stop().then(mongodb.stop);
await rm(folder, { recursive: true });
