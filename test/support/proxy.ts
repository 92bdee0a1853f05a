import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout } from "node:timers/promises";
import { onTestFinished } from "vitest";

const packetBytes = 1460;

/** A TCP proxy on loopback in front of one of the test's own servers, which can misbehave as bad networks do. */
export async function startProxy(firstTarget, onStop = onTestFinished) {
  const sockets = new Set();
  const proxy = {
    target: firstTarget,
    /** The next so many replies reach the proxy and no further. */
    repliesToLose: 0,
    /** Asked about each call, by its name. If it says so, the server gets the call and the client no reply. */
    losesReplyTo: (_call) => false,
    /** Holds each chunked HTTP reply back until it is complete. */
    buffers: false,
    /** A raw HTTP reply, which every request gets in place of the server's. */
    portal: undefined,
    /** For all connections together, each way. */
    bitsPerSecond: Infinity,
    isOffline: false,
    /** The names of the HTTP calls that have reached the proxy. */
    calls: [],
    bytes: { up: 0, down: 0 },
    count: (name) => proxy.calls.filter((call) => call === name).length,
    /** Open connections stay open and pass nothing more. */
    fallSilent() {
      for (const socket of sockets) socket.removeAllListeners("data").resume();
    },
    cut() {
      for (const socket of sockets) socket.destroy();
    },
    /** Airplane mode, until `goOnline`. */
    goOffline() {
      proxy.isOffline = true;
      proxy.cut();
    },
    goOnline() {
      proxy.isOffline = false;
    },
    /** Keeps what the open connections send, until the function that it returns is called. */
    stall() {
      const stalled = [...sockets];
      for (const socket of stalled) socket.pause();
      return () => {
        for (const socket of stalled) socket.resume();
      };
    },
  };

  const freeAt = { up: 0, down: 0 };
  /** Gives a writer that keeps its order, and takes turns on the line with other connections. */
  function lineTo(socket, direction) {
    let sending = Promise.resolve();
    async function send(chunk) {
      for (let at = 0; at < chunk.length && !socket.destroyed; ) {
        const packet = chunk.subarray(at, proxy.bitsPerSecond === Infinity ? undefined : at + packetBytes);
        const now = performance.now();
        // Timers are coarse, so a line that was free a moment ago makes up for it.
        freeAt[direction] = Math.max(freeAt[direction], now - 20) + (packet.length * 8000) / proxy.bitsPerSecond;
        if (freeAt[direction] > now) await setTimeout(freeAt[direction] - now);
        socket.write(packet);
        proxy.bytes[direction] += packet.length;
        at += packet.length;
      }
    }
    return {
      write: (chunk) => (sending = sending.then(() => send(chunk))),
      end: () => sending.then(() => socket.end()),
    };
  }

  const server = createServer({ noDelay: true }, (client) => {
    if (proxy.isOffline) return void client.on("error", () => {}).destroy();
    const { hostname: host, port } = new URL(proxy.target);
    const upstream = connect({ host, port: Number(port), noDelay: true });
    const [up, down] = [lineTo(upstream, "up"), lineTo(client, "down")];
    for (const [socket, onward] of [
      [client, up],
      [upstream, down],
    ]) {
      sockets.add(socket);
      socket.on("error", () => {});
      socket.on("close", () => sockets.delete(socket) && onward.end());
    }
    let losesReply = false;
    let held = Buffer.alloc(0);
    client.on("data", (chunk) => {
      const [, call] = /^POST \/messagebox\S*\/(\w+) /.exec(chunk.toString("latin1", 0, 100)) ?? [];
      if (call) proxy.calls.push(call);
      if (proxy.portal) return void client.end(proxy.portal);
      if (call) losesReply = proxy.losesReplyTo(call);
      up.write(chunk);
    });
    upstream.on("data", (chunk) => {
      if (losesReply || proxy.repliesToLose > 0) {
        if (!losesReply) proxy.repliesToLose -= 1;
        client.destroy();
        return void upstream.destroy();
      }
      held = held.length > 0 ? Buffer.concat([held, chunk]) : chunk;
      if (proxy.buffers && isUnfinished(held.toString("latin1"))) return;
      down.write(held);
      held = Buffer.alloc(0);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onStop(() => {
    server.close();
    proxy.cut();
  });
  return Object.assign(proxy, { url: `http://127.0.0.1:${server.address().port}` });
}

function isUnfinished(reply) {
  return /^transfer-encoding: chunked/im.test(reply) && !reply.endsWith("\r\n0\r\n\r\n");
}
