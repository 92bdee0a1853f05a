import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { connect } from "../sdk/node.ts";
import { collect, range } from "./support/box.ts";
import { anyPorts, runCli, scratchFolder } from "./support/cli.ts";

test("after kill -9 of server and database under load, every confirmed post is there, once", async () => {
  const folder = await scratchFolder();
  let server;
  onTestFinished(() => server.stop().then(() => rm(folder, { recursive: true })));
  async function start() {
    server = runCli(["dev", "--data-dir", folder, ...anyPorts]);
    const { grpcUrl } = await server.serving();
    const keys = JSON.parse(await readFile(join(folder, "credentials.json"), "utf8"));
    return (role) => connect({ url: grpcUrl, key: keys[role], retryFor: 0 });
  }
  const confirmed = new Map();
  const unknown = [];
  let next = 0;

  for (const round of [1, 2, 3]) {
    const client = await start();
    const mongodPid = Number(await readFile(join(folder, "mongodb/mongod.pid"), "utf8"));
    const killAt = confirmed.size + 1000 * round;
    const devices = range(8).map(() => client("device"));
    await Promise.all(
      range(200).map(async (lane) => {
        for (;;) {
          const key = `message-${next++}`;
          const posted = await devices[lane % 8].post("hello", key, { key }).catch(() => undefined);
          if (!posted) return unknown.push(key);
          confirmed.set(key, posted.id);
          if (confirmed.size === killAt) for (const pid of [mongodPid, server.pid]) process.kill(pid, "SIGKILL");
        }
      }),
    );
    await Promise.all([server.exited, ...devices.map((device) => device.close())]);
  }

  const client = await start();
  const [device, backend] = [client("device"), client("backend")];
  const stored = async () =>
    (await collect(backend.listMessages({}, { includeBodies: true }))).map(({ message }) => [
      message.text(),
      message.id,
    ]);
  expect(confirmed.size).toBeGreaterThanOrEqual(6000);
  expect((await stored()).filter(([key]) => confirmed.has(key)).sort()).toEqual([...confirmed].sort());

  // Those whose outcome was unknown are repeated, as a client would, and end up there once as well.
  for (const key of unknown) confirmed.set(key, (await device.post("hello", key, { key })).id);
  expect((await stored()).sort()).toEqual([...confirmed].sort());
  await Promise.all([device.close(), backend.close()]);
});
