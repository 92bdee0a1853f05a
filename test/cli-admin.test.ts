import { expect } from "vitest";
import { AdminService, MailboxService } from "../sdk/node.ts";
import { range } from "./support/box.ts";
import { failure, inTerminal, test } from "./support/client-commands.ts";

/** Runs the commands, which do not depend on each other. */
function each(cli, ...lines) {
  return Promise.all(lines.map((line) => cli.json(...line.split(" "))));
}

test("every call of the admin and mailbox services has a command that works", { timeout: 300_000 }, async ({
  box,
  cli,
}) => {
  await each(
    cli,
    "site create turin",
    "topic create picks --direction to-backend --lifetime 12h --required-header job --no-keep-expired-bodies",
    "topic create jobs --direction any",
    "admin-key create manager --site lyon",
    "enrollment-code create rollout --site lyon --max-uses 5",
    "route create chat --from-site lyon --to-kind device --type chat",
    "account update --create-topics-on-post --lifetime 14d",
    "subscription set price=north,east --endpoint scanner",
  );
  const [[{ key }], [{ secret }]] = await each(
    cli,
    "endpoint create wms --kind backend --site lyon --grant picks=read",
    "listener create hook http://127.0.0.1:9/hook --topic picks --no-sending",
    "topic copy picks lyon oslo",
  );
  expect(await box.client(key).poll("picks")).toEqual([]);
  const [[rotated], [{ secret: newSecret }]] = await each(
    cli,
    "key rotate wms --yes",
    "listener rotate-secret hook --yes",
    "topic update picks --lease 5m --reset lifetime",
    "endpoint update wms --max-failures 3",
    "listener update hook --batch-size 7 --receiver http://127.0.0.1:9/v2",
  );
  // On its own, so that it is the audit's newest record.
  await each(cli, "key disable scanner");
  expect([rotated.key === key, newSecret === secret]).toEqual([false, false]);

  const [[{ topic }], ...shown] = await each(
    cli,
    "topic get picks",
    "topic list --site oslo",
    "endpoint get wms",
    "endpoint list --kind device",
    "listener get hook",
    "listener list",
    "site list",
    "admin-key list",
    "enrollment-code list",
    "route list --max 3",
    "route check erp scanner",
    "subscription list --endpoint scanner",
    "account get",
    "settings",
    "audit --max 1",
  );
  expect(topic.settings).toMatchObject({ lease: "300s", requiredHeaders: ["job"], keepExpiredBodies: false });
  expect(topic.settings.lifetime).toBeUndefined();
  expect(shown).toMatchObject([
    [{ name: "oslo/picks", settings: { lifetime: "43200s" } }],
    [{ endpoint: { grants: [{ topic: "picks", read: true, post: false }], feedSettings: { maxFailures: 3 } } }],
    [{ name: "scanner", keyState: "KEY_STATE_DISABLED" }],
    [{ listener: { batchSize: 7, sending: false } }],
    [{ url: "http://127.0.0.1:9/v2" }],
    [{ name: "lyon" }, { name: "oslo" }, { name: "turin" }],
    [{ name: "admin" }, { name: "manager", site: "lyon" }],
    [{ name: "rollout", maxUses: 5 }],
    [{}, {}, { name: "chat", sender: { site: "lyon" }, receiver: { kind: "ENDPOINT_KIND_DEVICE" }, type: "chat" }],
    [{ allowed: true }],
    [{ type: "price", tags: ["north", "east"] }],
    [{ account: { createTopicsOnPost: true, feedSettings: { lifetime: "1209600s" } } }],
    [{ caller: "admin" }],
    [{ caller: "admin", call: "DisableKey", outcome: "OK" }],
  ]);

  await cli.ok("key", "enable", "scanner");
  const posted = await Promise.all(range(4).map((number) => box.admin.post("jobs", "", { ref: `job:${number}` })));
  const [dead, held, cancelled, deleted] = posted.map(({ id }) => id);
  await (await box.backend.poll("jobs"))[0].reject("no");
  const [[publication]] = await each(
    cli,
    "post --publish --type price --tag east 9.90",
    `message assign ${held} --owner ann`,
    `message cancel ${cancelled} --yes`,
    `message delete ${deleted} --yes`,
  );
  expect(
    await each(
      cli,
      "owners",
      "stats --topic jobs",
      "overview",
      "message list --topic jobs --state dead --since 1h",
      `message get ${cancelled}`,
      `roll-call ${publication.id}`,
      "message extend-lifetime --feed scanner --lifetime 30d",
    ),
  ).toMatchObject([
    [{ owner: "ann", topics: ["jobs"] }],
    [{ ready: 0, leased: 1, dead: 1 }],
    [{ ready: 1, leased: 1, dead: 1 }],
    [{ message: { id: dead } }],
    [{ state: "MESSAGE_STATE_DELETED" }],
    [{ waiting: 1, recipients: [{ endpoint: "scanner" }] }],
    [{ extended: 1 }],
  ]);
  await each(cli, "message redrive --topic jobs", `message release ${held} --force`, "key revoke wms --yes");
  expect(await cli.json("message", "delete-matching", "--topic", "jobs", "--ref", "job:0", "--yes")).toMatchObject([
    { deleted: 1 },
  ]);
  expect(await cli.json("topic", "purge", "jobs", "--yes")).toEqual([{ deleted: 1 }]);
  const doomed = [
    "site turin",
    "topic jobs",
    "endpoint wms",
    "admin-key manager",
    "enrollment-code rollout",
    "route chat",
    "listener hook",
  ];
  await each(cli, ...doomed.map((thing) => `${thing.replace(" ", " delete ")} --yes`));

  const called = JSON.stringify(box.logs);
  const names = [...AdminService.methods, ...MailboxService.methods].map(({ name }) => name);
  expect(names.filter((name) => !called.includes(`${name}"`))).toEqual([]);
});

test("people get tables, and a list has every page", async ({ box, cli }) => {
  await box.addTopic("picks", "TO_BACKEND", { lifetime: "5400s" });
  await box.addTopic("lyon/倉庫", "ANY");
  await Promise.all(range(1001).map((number) => box.device.post("picks", number)));
  await cli.ok("topic", "pause", "picks");

  expect(await cli.ok("topic", "list")).toBe(
    [
      "NAME       DIRECTION   LIFETIME  LEASE  ORDERING  COALESCING  PAUSED",
      "lyon/倉庫  any         -         1m     none      none        no",
      "picks      to-backend  1h 30m    1m     none      none        yes\n",
    ].join("\n"),
  );
  expect((await cli.ok("message", "list")).match(/ ready /g)).toHaveLength(1001);
  expect(await cli("route", "check", "scanner", "scanner")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/^allowed +no\nexplanation/),
  });
});

test("nothing is destroyed without a yes", async ({ box, cli }) => {
  await box.addTopic("picks", "ANY");
  const answering = (input) => cli("topic", "delete", "picks", { input, env: inTerminal });

  expect(await cli("topic", "delete", "picks", { input: "y\n" })).toMatchObject(failure(2, "Confirm it with --yes"));
  expect(await answering("\n")).toMatchObject(failure(1, "Nothing was changed"));
  expect(await answering("")).toMatchObject(failure(1, "Nothing was changed"));
  expect((await box.admin.call("ListTopics")).topics).toHaveLength(1);
  expect(await answering("y\n")).toMatchObject(failure(0, 'deletes the topic "picks" with its messages'));
  expect(await box.admin.call("ListTopics")).toEqual({});
});

test("a client command loads neither the database's driver nor the server", async ({ cli }) => {
  const listing = "process.on('exit',()=>console.error(Object.keys(m.createRequire('file:///').cache).join()))";
  const env = { NODE_OPTIONS: `--import="data:text/javascript,import m from 'node:module';${listing}"` };

  const { stderr } = await cli("site", "list", { env });
  expect(stderr).toContain("grpc-js");
  expect(stderr).not.toMatch(/node_modules.(mongodb|pino|yaml)/);
});

test("a table's columns line up behind wide characters", async ({ box, cli }) => {
  await box.addTopic("倉庫", "ANY");
  await box.addTopic("picks", "ANY");
  const lines = (await cli.ok("topic", "list")).split("\n");
  expect(lines.slice(0, 3)).toEqual(
    [/^NAME {3}DIRECTION/, /^picks {2}any/, /^倉庫 {3}any/].map((line) => expect.stringMatching(line)),
  );
});
