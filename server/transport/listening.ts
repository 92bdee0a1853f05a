import { once } from "node:events";
import { type AddressInfo, createServer, type Server, type Socket } from "node:net";
import type { Stoppable } from "../base/repeat.ts";
import { limits } from "../mailbox/limits.ts";
import { cutStalled, defaultPatience, type Patience } from "./patience.ts";

export interface Tls {
  readonly cert: Buffer;
  readonly key: Buffer;
}

export interface ListenOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  readonly tls: Tls | undefined;
  readonly patience?: Patience;
}

export interface Listening extends Stoppable {
  readonly url: string;
}

/** How long a stopping server waits for calls under way, before it cuts their connections. */
const drainMs = 10_000;

/** Its `stop` takes no more connections, asks the open ones to end, and cuts those that have not in time. */
export async function listen(
  server: Server,
  { host, port, tls, patience = defaultPatience }: ListenOptions,
  flag: string,
  endConnections: () => void,
): Promise<Listening> {
  const sockets = new Set<Socket>();
  server.maxConnections = limits.connections;
  server.on("connection", (socket) => {
    sockets.add(socket);
    socket.once("close", () => sockets.delete(socket));
  });
  const hostInUrl = host.includes(":") ? `[${host}]` : host;
  await once(server.listen({ host, port, backlog: 4096 }), "listening").catch((cause: NodeJS.ErrnoException) => {
    const message =
      cause.code === "EADDRINUSE"
        ? `${hostInUrl}:${port} is in use. Stop the program that has it, or choose another port with ${flag}.`
        : `Cannot listen on ${hostInUrl}:${port}: ${cause.message}. Check --host and ${flag}.`;
    throw new Error(message, { cause });
  });
  const stopCutting = cutStalled(sockets, patience);
  return {
    url: `${tls ? "https" : "http"}://${hostInUrl}:${(server.address() as AddressInfo).port}`,
    async stop() {
      stopCutting();
      const closed = once(server, "close");
      server.close();
      // Repeated, for connections that are busy or still in their handshake now.
      const ending = setInterval(() => {
        endConnections();
        // Browsers open spare connections, which Node does not count as idle.
        for (const socket of sockets) if (socket.bytesRead === 0) socket.destroy();
      }, 20);
      const cut = setTimeout(() => {
        for (const socket of sockets) socket.destroy();
      }, drainMs);
      endConnections();
      await closed;
      clearInterval(ending);
      clearTimeout(cut);
    },
  };
}

export async function checkPortsAreFree(host: string, portsByFlag: Record<string, number>): Promise<void> {
  for (const [flag, port] of Object.entries(portsByFlag)) {
    const probe = await listen(createServer(), { host, port, tls: undefined }, flag, () => {});
    await probe.stop();
  }
}
