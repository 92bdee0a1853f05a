import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { connect, Direction } from "@messagebox/sdk";
import { anyPorts, runCli } from "../support/cli.ts";

/** `messagebox dev` on its default settings, used through the built SDK. */
export async function startMessagebox(folder, onStop) {
  const server = runCli(["dev", "--data-dir", folder, ...anyPorts, "--listener-allow", "127.0.0.1"]);
  onStop(server.stop);
  const urls = await server.serving();
  const keys = JSON.parse(await readFile(join(folder, "credentials.json"), "utf8"));

  function client(role, protocol = "grpc") {
    const box = connect({ url: protocol === "grpc" ? urls.grpcUrl : urls.httpUrl, key: keys[role], protocol });
    onStop(() => box.close());
    return box;
  }
  const admin = client("admin");

  async function createTopic(name, direction = Direction.TO_BACKEND, settings = {}) {
    await admin.admin.createTopic({ topic: { name, direction, settings } });
  }

  async function open(topic, window, protocol = "grpc", { settings, optionsOf } = {}) {
    await createTopic(topic, undefined, settings);
    const [device, backend] = [client("device", protocol), client("backend", protocol)];
    return {
      post: (body) => device.post(topic, body, optionsOf?.(body.readUInt32BE(0))),
      consume(onAcked) {
        // Not awaited, or each message of an ordered group would wait for the ack of the one before.
        const handler = (delivery) => void delivery.ack().then(() => onAcked(delivery.bytes()));
        return backend.subscribe(topic, handler, { concurrency: window, maxUnacked: window }).ready;
      },
      async close() {
        await Promise.all([device.close(), backend.close()]);
        await admin.admin.deleteTopic({ name: topic });
      },
    };
  }

  /** In MiB, from Linux's account of the process. */
  async function memory(field) {
    const status = await readFile(`/proc/${server.pid}/status`, "utf8");
    return Math.round(new RegExp(`${field}:\\s+(\\d+)`).exec(status)[1] / 1024);
  }

  return { name: "Messagebox", memory, open, urls, keys, folder, admin, client, createTopic };
}
