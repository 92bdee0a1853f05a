import { once } from "node:events";
import { connect, createServer } from "node:net";

/**
 * A link on loopback that can be cut and stalled. `route` gets each connection's first bytes, and returns
 * its `port` and a `kind`, by which a fault chooses connections.
 */
export async function startLink(route) {
  const connections = new Set();
  /** Also those that have sent nothing yet. */
  const clients = new Set();
  const [blocked, stalled] = [new Set(), new Set()];

  function join(client, greeting) {
    const { port, kind } = route(greeting);
    if (blocked.has(kind)) return void client.destroy();
    const upstream = connect({ port, host: "127.0.0.1", noDelay: true });
    const connection = { kind, sockets: [client, upstream] };
    connections.add(connection);
    for (const [from, to] of [connection.sockets, [upstream, client]]) {
      from.on("error", () => {});
      from.on("data", (chunk) => to.write(chunk));
      from.on("close", () => {
        connections.delete(connection);
        to.resume().end();
      });
      if (stalled.has(kind)) from.pause();
    }
    upstream.write(greeting);
  }

  const server = createServer({ noDelay: true }, (client) => {
    clients.add(client.once("close", () => clients.delete(client)));
    client.on("error", () => {}).once("data", (greeting) => join(client, greeting));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const socketsOf = (kind) => [...connections].flatMap((each) => (!kind || each.kind === kind ? each.sockets : []));

  return {
    port: server.address().port,
    /** Each fault returns the function that heals it. */
    cut(kind) {
      blocked.add(kind);
      for (const socket of socketsOf(kind)) socket.destroy();
      return () => blocked.delete(kind);
    },
    stall(kind) {
      stalled.add(kind);
      for (const socket of socketsOf(kind)) socket.pause();
      return () => {
        stalled.delete(kind);
        for (const socket of socketsOf(kind)) socket.resume();
      };
    },
    close() {
      server.close();
      for (const socket of [...clients, ...socketsOf()]) socket.destroy();
    },
  };
}
