// Each of these hangs, or throws a bare socket error, with the driver as it comes.
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { createClient } from "../server/store/client.ts";
import { startLink } from "./faults/link.ts";
import { dropDatabase, newDatabaseUri } from "./support/databases.ts";

/** Starts a write that is more than the sockets between here and a stalled link can hold. */
async function startStuckWrite(clientOptions, writeOptions) {
  const uri = new URL(newDatabaseUri());
  const port = Number(uri.port);
  const link = await startLink(() => ({ port, kind: "server" }));
  const client = createClient(uri.href.replace(`:${port}/`, `:${link.port}/`), {
    monitorCommands: true,
    ...clientOptions,
  });
  onTestFinished(async () => {
    await client.close().finally(link.close);
    await dropDatabase(uri.href);
  });
  const bodies = client.db().collection("bodies");
  await bodies.findOne();
  const heal = link.stall("server");
  const started = once(client, "commandStarted");
  const written = bodies.insertOne({ _id: "large", body: Buffer.alloc(15 << 20) }, writeOptions);
  await started;
  return { client, link, heal, written };
}

test("a write that the database never takes in times out", async () => {
  const { heal, written } = await startStuckWrite({ retryWrites: false }, { socketTimeoutMS: 300 });
  await expect(written).rejects.toMatchObject({ name: "MongoNetworkTimeoutError" }).finally(heal);
});

test("a write whose connection breaks halfway fails as a network error, and is tried again", async () => {
  const { client, link, heal, written } = await startStuckWrite();
  link.cut("server")();
  heal();
  const [{ failure }] = await once(client, "commandFailed");
  expect(failure.name).toBe("MongoNetworkError");
  expect(await written).toMatchObject({ insertedId: "large" });
});
