import { execFile } from "node:child_process";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import which from "which";
import { installFromCondaForge } from "../../server/cli/conda.ts";
import { startLocalMongodb } from "../../server/cli/local-mongodb/start.ts";
import { collect, openBox, openEmptyBox, range } from "../support/box.ts";
import { scratchFolder } from "../support/cli.ts";

async function run(tool, uri, ...args) {
  const program =
    (await which(tool, { nothrow: true })) ?? (await which(tool, { path: await installFromCondaForge("mongo-tools") }));
  await promisify(execFile)(program, ["--uri", uri.replace("/messagebox?", "/?"), ...args]);
}

test("a backup that is taken under load restores to a service with all that was confirmed before it, in order", async () => {
  const folder = await scratchFolder();
  const [original, fresh] = await Promise.all(
    ["original", "fresh"].map((name) => startLocalMongodb(join(folder, name))),
  );
  const boxes = [await openBox({ mongodbUri: original.uri })];
  onTestFinished(async () => {
    for (const box of boxes) await box.close();
    await Promise.all([original.stop(), fresh.stop()]);
    await rm(folder, { recursive: true });
  });
  const [box] = boxes;
  await box.addTopic("picks", "TO_BACKEND", { ordering: "ORDERING_BY_GROUP" });
  const post = (device, number) => device.post("picks", String(number), { key: String(number) });
  const ids = (await Promise.all(range(500).map((number) => post(box.device, number)))).map(({ id }) => id);
  await Promise.all((await box.backend.poll("picks", { maxMessages: 100 })).map((each) => each.ack()));

  const archive = `--archive=${join(folder, "backup.gz")}`;
  let isDumping = true;
  const load = (async () => {
    while (isDumping) ids.push((await post(box.device, ids.length)).id);
  })();
  await run("mongodump", original.uri, "--oplog", "--gzip", archive).finally(() => (isDumping = false));
  await load;
  await run("mongorestore", fresh.uri, "--oplogReplay", "--gzip", archive);

  const restored = await openEmptyBox({ mongodbUri: fresh.uri });
  boxes.push(restored);
  const [device, backend] = [box.device, box.backend].map(({ key }) => restored.client(key));
  const listed = (await collect(backend.listMessages({ topics: ["picks"] }))).map(({ message }) => message.id);
  expect(listed.length).toBeGreaterThanOrEqual(500);
  expect(listed).toEqual(ids.slice(0, listed.length));
  expect(await post(device, 0)).toEqual({ id: ids[0], duplicate: true });

  await post(device, listed.length);
  const handled = [];
  backend.subscribe("picks", (delivery) => handled.push(Number(delivery.text())));
  await expect.poll(() => handled).toEqual(range(listed.length + 1).slice(100));
});
