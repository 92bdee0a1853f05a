import { once } from "node:events";
import { connect, createServer } from "node:net";
import { onTestFinished } from "vitest";

/** A TCP proxy on loopback in front of one of the test's own servers, which can misbehave as bad networks do. */
export async function startProxy(firstTarget) {
  const sockets = new Set();
  const proxy = {
    target: firstTarget,
    /** The next so many replies reach the proxy and no further. */
    repliesToLose: 0,
    /** Open connections stay open and pass nothing more. */
    fallSilent() {
      for (const socket of sockets) socket.removeAllListeners("data").resume();
    },
    cut() {
      for (const socket of sockets) socket.destroy();
    },
  };
  const server = createServer((client) => {
    const upstream = connect(Number(new URL(proxy.target).port), "127.0.0.1");
    for (const [socket, other] of [
      [client, upstream],
      [upstream, client],
    ]) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => sockets.delete(socket) && other.end());
    }
    client.on("data", (chunk) => upstream.write(chunk));
    upstream.on("data", (chunk) => {
      if (proxy.repliesToLose === 0) return void client.write(chunk);
      proxy.repliesToLose -= 1;
      client.destroy();
      upstream.destroy();
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    proxy.cut();
  });
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}
