import { exec, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, readFile, rm, stat, writeFile } from "node:fs/promises";
import { createServer } from "node:net";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import getPort from "get-port";
import { MongoClient } from "mongodb";
import { test as base, expect, onTestFinished, vi } from "vitest";
import { connect } from "../sdk/node.ts";
import { createLog } from "../server/base/log.ts";
import { findMongod } from "../server/cli/local-mongodb/find-mongod.ts";
import { spawnGuarded } from "../server/cli/local-mongodb/guard.ts";
import { serveUntil } from "../server/cli/serve.ts";
import { callJson, range } from "./support/box.ts";
import { anyPorts, root, runCli, scratchFolder } from "./support/cli.ts";
import { dropDatabase, newDatabaseUri } from "./support/databases.ts";

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Vitest reads a fixture's needs from this pattern.
  async folder({}, use) {
    const folder = await scratchFolder();
    await use(folder);
    await rm(folder, { recursive: true, maxRetries: 10 });
  },
});

function started(args, env) {
  const command = runCli(args, env);
  onTestFinished(() => command.stop().then(() => {}));
  return command;
}

function ownDatabase() {
  const env = { MESSAGEBOX_MONGODB_URI: newDatabaseUri() };
  onTestFinished(() => dropDatabase(env.MESSAGEBOX_MONGODB_URI));
  return env;
}

const keysIn = async (folder) => JSON.parse(await readFile(join(folder, "credentials.json"), "utf8"));
const mongodPidIn = async (folder) => Number(await readFile(join(folder, "mongodb/mongod.pid"), "utf8"));

function isRunning(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

test("dev prints a curl line that works, and keeps its data and keys across a restart", async ({ folder }) => {
  const dataDir = join(folder, "it's a $folder");
  const first = started(["dev", "--data-dir", dataDir, ...anyPorts]);
  const curl = await first.prints("stdout", /curl .*/);
  expect((await promisify(exec)(curl)).stdout).toContain('"id"');
  const keys = await keysIn(dataDir);
  expect(Object.keys(keys)).toEqual(["admin", "backend", "device"]);
  expect((await stat(join(dataDir, "credentials.json"))).mode & 0o777).toBe(0o600);
  const mongod = await mongodPidIn(dataDir);
  const { code, stdout, stderr } = await first.stop("SIGINT");
  expect({ code, isMongodRunning: isRunning(mongod) }).toEqual({ code: 0, isMongodRunning: false });
  expect(stdout.replace(`/#key=${keys.admin}`, "") + stderr).not.toContain("mbx_");

  const second = started(["dev"], {
    MESSAGEBOX_DATA_DIR: dataDir,
    MESSAGEBOX_HTTP_PORT: "0",
    MESSAGEBOX_GRPC_PORT: "0",
  });
  const { deliveries } = await callJson(await second.serving(), keys.backend, "Poll", { topics: ["hello"] });
  expect(deliveries).toMatchObject([{ message: { text: "Hello", sender: "device" } }]);
  await second.stop();
});

test("the local MongoDB wants its password, belongs to one server, and does not outlive a kill -9", async ({
  folder,
}) => {
  const server = started(["dev", "--data-dir", folder, ...anyPorts]);
  await server.serving();
  const mongod = await mongodPidIn(folder);
  const [, port] = /--port (\d+)/.exec((await promisify(exec)(`ps -ww -o args= -p ${mongod}`)).stdout);
  const stranger = new MongoClient(`mongodb://127.0.0.1:${port}/?directConnection=true`);
  await expect(stranger.db("messagebox").collection("identities").findOne()).rejects.toThrow("requires authentication");
  await stranger.close();

  const rival = await runCli(["dev", "--data-dir", folder, ...anyPorts]).exited;
  expect(rival).toMatchObject({ code: 1, stderr: expect.stringContaining("Another server is using") });
  await server.stop("SIGKILL");
  await expect.poll(() => isRunning(mongod)).toBe(false);
});

test("SIGTERM to npm start stops the server and its MongoDB", async ({ folder }) => {
  const npm = spawn("npm", ["start", "--ignore-scripts", "--", "--data-dir", folder, ...anyPorts], {
    cwd: root,
    env: { ...process.env, MESSAGEBOX_MONGODB_URI: "" },
  });
  let printed = "";
  for (const stream of [npm.stdout, npm.stderr]) stream.on("data", (chunk) => (printed += chunk));
  await expect.poll(() => printed).toContain("Messagebox is ready");

  npm.kill();
  await once(npm, "close");
  expect(printed).toContain('"stopped"');
  expect(isRunning(await mongodPidIn(folder))).toBe(false);
});

test("dev ends with mongod's last lines if that dies, or cannot start", async ({ folder }) => {
  const server = started(["dev", "--data-dir", folder, ...anyPorts]);
  await server.serving();
  process.kill(await mongodPidIn(folder), "SIGKILL");
  expect(await server.exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("The local MongoDB has stopped"),
  });

  await writeFile(join(folder, "mongod"), "#!/bin/sh\necho this kernel is not supported\nexit 14\n", { mode: 0o755 });
  const broken = await runCli(["dev", "--data-dir", folder, ...anyPorts], {
    PATH: folder + delimiter + process.env.PATH,
  }).exited;
  expect(broken).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/could not start.*\nthis kernel is not supported/),
  });
});

test("dev uses a given MongoDB, and makes new keys if their file is lost", async ({ folder }) => {
  const env = ownDatabase();
  const keys = [];
  for (const round of range(2)) {
    const server = started(["dev", "--data-dir", folder, ...anyPorts], env);
    const urls = await server.serving();
    keys.push(await keysIn(folder));
    await callJson(urls, keys[round].device, "Post", { messages: [{ topic: "hello" }] });
    expect(await callJson(urls, keys[round].backend, "GetStats")).toMatchObject({ mailboxes: [{ ready: round + 1 }] });
    await server.stop();
    await rm(join(folder, "credentials.json"));
  }
  expect(keys[1].admin).not.toBe(keys[0].admin);
  await expect(stat(join(folder, "mongodb"))).rejects.toThrow("ENOENT");
});

test("account create gives a key that works on a running server, and add-key another", async () => {
  const env = ownDatabase();
  const urls = await started(["serve", ...anyPorts], env).serving();

  for (const args of [
    ["create", "acme"],
    ["add-key", "acme", "spare"],
  ]) {
    const { stdout } = await runCli(["account", ...args], env).exited;
    expect(await callJson(urls, stdout.trim(), "GetAccount")).toMatchObject({ account: { name: "acme" } });
  }
  expect(await runCli(["account", "create", "acme"], env).exited).toMatchObject({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("already exists"),
  });
});

test("on SIGTERM under load the server finishes its writes and exits, and the SDK carries on with its successor", async () => {
  const env = ownDatabase();
  const key = (await runCli(["account", "create", "acme"], env).exited).stdout.trim();
  const args = ["serve", "--http-port", "0", "--grpc-port", String(await getPort())];
  const first = started(args, env);
  const client = connect({ url: (await first.serving()).grpcUrl, key });
  await client.admin.createTopic({ topic: { name: "picks", direction: 4 } });
  const handled = [];
  await client.subscribe("picks", (message) => handled.push(Number(message.text())), { onError() {} }).ready;

  let restarting;
  await Promise.all(
    range(20).map(async (lane) => {
      for (const step of range(50)) {
        await client.post("picks", lane * 50 + step);
        if (step === 20) restarting ??= first.stop().then((exit) => ({ exit, successor: started(args, env) }));
      }
    }),
  );
  expect((await restarting).exit).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/"draining"[\s\S]*"stopped"/),
  });
  await expect.poll(() => handled.length).toBe(1000);
  await client.close();
  expect(handled.sort((a, b) => a - b)).toEqual(range(1000));
});

test("a server that cannot stop ends its process after a minute, and says so", async () => {
  const logs = [];
  const log = createLog("info", { write: (line) => logs.push(JSON.parse(line).msg) });
  const exit = vi.spyOn(process, "exit").mockImplementation(() => {});
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => vi.useRealTimers().restoreAllMocks());

  void serveUntil({ engine: { log }, stop: () => new Promise(() => {}) }, Promise.resolve());
  await vi.advanceTimersByTimeAsync(59_000);
  expect(exit).not.toHaveBeenCalled();
  await vi.advanceTimersByTimeAsync(1000);
  expect(exit).toHaveBeenCalledWith(1);
  expect(logs).toEqual(["serving", "draining", "stopping took too long"]);
});

test.for(["--http-port", "--grpc-port"])("a busy %s gets a message that names the flag", async (flag, { folder }) => {
  const squatter = createServer().listen(0, "127.0.0.1");
  await once(squatter, "listening");
  const args = [...anyPorts, flag, String(squatter.address().port)];

  for (const command of [runCli(["dev", "--data-dir", folder, ...args]), runCli(["serve", ...args], ownDatabase())]) {
    expect(await command.exited).toMatchObject({ code: 1, stderr: expect.stringMatching(`is in use.*${flag}`) });
  }
  squatter.close();
});

test("a missing, unreachable or standalone MongoDB gets a message that says what to do, without the password", async ({
  folder,
}) => {
  const serve = async (uri) => {
    const { code, stderr } = await runCli(["serve", ...anyPorts], { MESSAGEBOX_MONGODB_URI: uri }).exited;
    return `${code} ${stderr}`;
  };
  const port = await getPort();
  expect(await serve("")).toMatch(/^1 .*Set MESSAGEBOX_MONGODB_URI/);
  expect(await serve("user:hunter2@localhost")).toMatch(/^1 (?!.*hunter2).*MESSAGEBOX_MONGODB_URI/);
  expect(await serve(`mongodb://user:hunter2@127.0.0.1:${port}`)).toMatch(
    /^1 (?!.*hunter2).*Cannot use MongoDB at 127.0.0.1.*Check that it is running/,
  );

  await mkdir(join(folder, "data"));
  const standalone = spawnGuarded(await findMongod(), [
    "--dbpath",
    join(folder, "data"),
    "--port",
    String(port),
    "--nounixsocket",
  ]);
  await expect
    .poll(() => serve(`mongodb://127.0.0.1:${port}`))
    .toMatch(/^1 .*is standalone.*--replSet/)
    .finally(standalone.stop);
});

test("a database of a newer format is refused", async () => {
  const env = ownDatabase();
  const client = new MongoClient(env.MESSAGEBOX_MONGODB_URI);
  await client.db().collection("meta").insertOne({ _id: "format", version: 99 });
  await client.close();

  expect(await runCli(["serve", ...anyPorts], env).exited).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("format 99"),
  });
});

test.for([
  [["--http-port", "eighty"], "A port is a number"],
  [["--cors-origin", "app.example.com"], "An origin looks like"],
  [["--tls-cert", "cert.pem"], "both --tls-cert and --tls-key"],
  [["--tls-cert", "package.json", "--tls-key", "package.json"], "Cannot use --tls-cert"],
])("%j is refused: %s", async ([args, text]) => {
  expect(await runCli(["dev", ...args]).exited).toMatchObject({ code: 1, stderr: expect.stringContaining(text) });
});
