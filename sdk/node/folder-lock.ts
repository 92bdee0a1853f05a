import { createHash } from "node:crypto";
import { once } from "node:events";
import { rm } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { MessageboxError } from "../error.ts";

/**
 * Keeps other processes out of a folder, by listening on a local socket that is named after it. The system frees
 * that when its holder is killed. A lock file would have to go by the date, which on a device can be anything.
 */
export async function lockFolder(path: string): Promise<() => Promise<void>> {
  const name = `messagebox-${createHash("sha256").update(path).digest("hex").slice(0, 24)}`;
  const fileless = { linux: `\0${name}`, android: `\0${name}`, win32: `\\\\.\\pipe\\${name}` }[
    process.platform as string
  ];
  const address = fileless ?? join(tmpdir(), name);
  if (!fileless && !(await isListening(address))) await rm(address, { force: true });

  const server = createServer((socket) => socket.destroy()).unref();
  await once(server.listen({ path: address, exclusive: true }), "listening").catch((error: NodeJS.ErrnoException) => {
    throw error.code === "EADDRINUSE" ? new MessageboxError("IN_USE", `another device has ${path} open`) : error;
  });
  return async () => void (await once(server.close(), "close"));
}

function isListening(address: string): Promise<boolean> {
  const socket = connect(address);
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
