import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect } from "vitest";
import { createAccount } from "../server/directory/accounts.ts";
import { root } from "./support/cli.ts";
import { failure, test } from "./support/client-commands.ts";
import { addFleet } from "./support/fleet.ts";

const sample = join(root, "test/samples/account.yaml");

async function emptyAccount(box) {
  return box.client(await createAccount(box.server.engine.directory, "empty"));
}

const topicNames = async (box) => ((await box.admin.call("ListTopics")).topics ?? []).map(({ name }) => name);

test("export, apply to an empty account, export: the same file, without keys or secrets", async ({ box, cli }) => {
  await cli.ok("apply", sample);
  const oddNames = ["no", "007", "null", "~", "1e3", "a: b", "# x", "- x", "'x", "<<", "\u202ex", "__proto__"];
  for (const name of oddNames) await box.addTopic(name, "ANY", { requiredHeaders: [name] });
  await box.addTopic("oslo/all", "TO_BACKEND", {
    ...{ lifetime: "5400.500s", history: "86400s", keepExpiredBodies: false, keepAckedBodies: true, lease: "7s" },
    ...{ ackMode: "ACK_MODE_ON_READ", maxFailures: 2, minBackoff: "0s", maxBackoff: "9s", maxDeliveries: 3 },
    ...{
      paused: true,
      readers: ["erp"],
      maxDepth: 4,
      warnAtPercent: 0,
      coalescing: "COALESCING_KEEP_FIRST",
      skipDead: true,
    },
  });
  await box.admin.call("UpdateAccount", { account: { feedSettings: { requiredHeaders: ["job"] } } });
  await box.admin.call("UpdateEndpoint", { endpoint: { name: "erp" }, updateMask: "feedSettings.requiredHeaders" });
  await box.addListener("notices", {
    topic: "lyon/$notices",
    url: "http://127.0.0.1:9",
    sending: false,
    batchWait: "2s",
  });
  await box.addListener("feed", { feed: "erp", url: "http://127.0.0.1:9/feed", sending: false, capturing: false });
  await box.admin.call("CreateRoute", {
    route: { type: "\u009b\n x", sender: { endpoint: "erp" }, receiver: { site: "oslo" } },
  });
  const client = await emptyAccount(box);

  const file = await cli.ok("export");
  await cli.ok("apply", "-", { input: file, client });
  expect(await cli.ok("export", { client })).toBe(file);
  expect(await cli.ok("apply", "-", { input: file, client })).toBe("Nothing to change.\n");
  expect(file).not.toMatch(/mbx_|whsec_|name: scanner$/m);

  // The file could be the same and yet leave something out.
  const stateOf = async (admin, list) =>
    JSON.stringify(await admin.call(list), (name, value) => {
      if (name === "endpoints") return value.filter((endpoint) => endpoint.name !== "scanner");
      return /Time$|^status$/.test(name) ? undefined : value;
    });
  for (const list of ["ListSites", "ListTopics", "ListEndpoints", "ListRoutes", "ListListeners"]) {
    expect(await stateOf(client, list)).toBe(await stateOf(box.admin, list));
  }
});

test("a default route that the file lacks is pointed out, and goes with --prune", async ({ box, cli }) => {
  await box.admin.call("DeleteRoute", { name: "between back-ends" });
  const options = { input: await cli.ok("export"), client: await emptyAccount(box) };

  expect(await cli("apply", "-", options)).toMatchObject(failure(0, 'without --prune: route "between back-ends".'));
  await cli.ok("apply", "-", "--prune", "--yes", options);
  expect(await cli.ok("export", { client: options.client })).toBe(options.input);
});

test("a site manager's export applies as it is, though it names what the manager cannot see", async ({ box, cli }) => {
  await cli.ok("apply", sample);
  const client = box.client((await box.admin.call("CreateAdminKey", { adminKey: { name: "ann", site: "lyon" } })).key);

  const input = await cli.ok("export", { client });
  expect(input).toContain("topic: picks");
  expect(await cli.ok("apply", "-", "--prune", { input, client })).toBe("Nothing to change.\n");
});

test("a dry run shows the difference, and apply shows each new key once", async ({ box, cli, saved }) => {
  const client = await emptyAccount(box);
  expect(await cli.ok("apply", sample, "--dry-run", { client })).toContain(
    '+ topic "picks"\n    direction: to-backend\n',
  );
  expect(await client.call("ListSites")).toEqual({});

  const made = await cli.json("apply", sample, { client });
  expect(made.filter(({ key, secret }) => key || secret).map(({ name }) => name)).toEqual(["scanner-7", "wms", "erp"]);
  expect(await box.client(made.find(({ name }) => name === "wms").key).poll("picks")).toEqual([]);

  const edits = { "      lease: 90s\n": "", "type: chat": "type: talk", "batchSize: 20": "batchSize: 30" };
  const text = Object.entries(edits).reduce((all, edit) => all.replace(...edit), await readFile(sample, "utf8"));
  const edited = await saved("edited.yaml", text);
  const difference = [
    '~ topic "picks"\n    settings.lease: 1m 30s -> 1m',
    '~ route "chat"\n    type: chat -> talk',
    '~ listener "erp"\n    batchSize: 20 -> 30',
  ].join("\n");
  expect(await cli.ok("apply", edited, "--dry-run", { client })).toBe(`${difference}\n3 changes to make.\n`);
  expect(await cli.ok("apply", edited, { client })).toBe(`${difference}\nMade 3 changes.\n`);
  expect(await cli.ok("apply", edited, { client })).toBe("Nothing to change.\n");
});

test("a feed gets the settings that the file says when the account's defaults change under it", async ({
  box,
  cli,
}) => {
  await box.updateFeed("erp", { lease: "60s" });
  const input = `
account: { feedSettings: { lease: 5m, requiredHeaders: [job] } }
endpoints:
  - { name: erp, kind: backend }
  - { name: scanner, kind: device, site: lyon, feedSettings: { lease: 60s } }`;

  await cli.ok("apply", "-", { input });
  expect((await box.admin.call("ListEndpoints")).endpoints.map(({ feedSettings }) => feedSettings)).toMatchObject([
    { lease: "300s", requiredHeaders: ["job"] },
    { lease: "60s", requiredHeaders: ["job"] },
  ]);
});

test("apply deletes only with --prune and a yes, and only within the file's sections", async ({ box, cli }) => {
  for (const name of ["kept", "old"]) await box.addTopic(name, "ANY");
  const input = "topics:\n  - { name: kept, direction: any }\nendpoints: []\nroutes:\n";

  expect(await cli("apply", "-", { input })).toMatchObject(failure(0, 'kept without --prune: topic "old".'));
  expect(await cli("apply", "-", "--prune", { input })).toMatchObject(failure(2, 'deletes topic "old", with'));
  expect(await topicNames(box)).toEqual(["kept", "old"]);
  expect(await cli.ok("apply", "-", "--prune", "--yes", { input })).toBe('- topic "old"\nMade 1 change.\n');
  expect(await topicNames(box)).toEqual(["kept"]);
});

test("apply names every line that the account would refuse, and changes nothing", async ({ box, cli }) => {
  await box.addTopic("old", "ANY");
  const input = `sites: [lyon]
topics:
  - { name: fine, direction: to-device }
  - { name: turin/picks, direction: any }
  - { name: route, direction: any, settings: { readers: [scaner] } }
  - { name: both, direction: any, settings: { ordering: by-group, coalescing: keep-latest } }
endpoints:
  - { name: scanner, kind: backend }
  - { name: admin, kind: backend }
  - { name: wms, kind: backend, site: oslo }
listeners:
  - { name: a, topic: fine, url: "http://127.0.0.1:9" }
  - { name: b, topic: old, url: "http://127.0.0.1:9", packager: csv }`;

  const { code, stderr } = await cli("apply", "-", "--prune", "--yes", { input });
  expect(code).toBe(2);
  expect(stderr.trim().split("\n")).toEqual(
    [
      'line 1: sites: the site "oslo" cannot be deleted, since "wms" needs it',
      'line 4: topics: there would be no site "turin"',
      'line 5: topics: there would be no endpoint "scaner"',
      "line 6: topics: a mailbox is either ordered or coalescing",
      'line 8: endpoints: the kind of "scanner" cannot be changed',
      'line 9: endpoints: "admin" is the name of an admin key',
      'line 10: endpoints: there would be no site "oslo"',
      'line 12: listeners: "fine" is for devices',
      'line 13: listeners: there would be no topic "old"',
      "line 13: listeners: the packager must be one of json, xml, raw",
      "Nothing was changed.",
    ].map((text) => expect.stringContaining(text)),
  );
  expect(await topicNames(box)).toEqual(["old"]);
});

test("if the server refuses a change, the keys made before it are shown, and nothing is deleted after it", async ({
  box,
  cli,
}) => {
  await box.addTopic("old", "ANY");
  const input = `
topics: [{ name: picks, direction: any }]
endpoints: [{ name: wms, kind: backend }]
listeners: [{ name: hook, topic: picks, url: "http://127.0.0.2:9", sending: false }]`;

  expect(await cli("apply", "-", "--prune", "--yes", { input })).toMatchObject({
    ...failure(4, /listener "hook": .*--listener-allow.*\nMade 2 of 4 changes/),
    stdout: expect.stringContaining("key, shown only now: mbx_"),
  });
  expect(await topicNames(box)).toEqual(["old", "picks"]);
});

test("beside a fleet, apply still knows each endpoint that the file names, and each site in use", async ({
  box,
  cli,
}) => {
  await addFleet(box.database, 200, "oslo");
  const route = (endpoint) => `{ name: ${endpoint}, sender: { kind: backend }, receiver: { endpoint: ${endpoint} } }`;
  const input = `sites: [lyon]\nroutes: [${route("unit-99")}, ${route("unit-999")}]`;
  const { stderr } = await cli("apply", "-", "--prune", "--yes", { input });
  expect(stderr).toContain('there would be no endpoint "unit-999"');
  expect(stderr).not.toContain('no endpoint "unit-99"');

  expect(await cli("apply", "-", "--prune", "--yes", { input: "sites: [lyon]" })).toMatchObject(
    failure(2, 'the site "oslo" cannot be deleted, since "unit-0" needs it'),
  );
  const known = "endpoints: [{ name: unit-99, kind: device, site: oslo }]";
  expect(await cli.ok("apply", "-", { input: known })).toContain("Nothing to change.");
});
