import getPort from "get-port";
import { runCli } from "../support/cli.ts";
import { eventually } from "../support/mongod.ts";
import { startLink } from "./link.ts";

/** Three servers, and for each protocol a link that deals connections out to them as a load balancer would. */
export async function startServers(uri, onStop) {
  const servers = await Promise.all([0, 1, 2].map((number) => startServer(uri, number, onStop)));
  let dealt = 0;
  async function balancerTo(portName) {
    const link = await startLink(() => {
      const server = servers[dealt++ % servers.length];
      return { port: server[portName], kind: server.name };
    });
    onStop(link.close);
    return link;
  }
  const [grpc, http] = [await balancerTo("grpcPort"), await balancerTo("httpPort")];
  return {
    servers,
    links: [grpc, http],
    grpcUrl: `http://127.0.0.1:${grpc.port}`,
    httpUrl: `http://127.0.0.1:${http.port}`,
  };
}

async function startServer(uri, number, onStop) {
  const [httpPort, grpcPort] = [await getPort({ host: "127.0.0.1" }), await getPort({ host: "127.0.0.1" })];
  const args = ["serve", "--http-port", `${httpPort}`, "--grpc-port", `${grpcPort}`, "--listener-allow", "127.0.0.1"];
  const server = {
    name: `server ${number}`,
    httpPort,
    grpcPort,
    /** A server that starts during an election gives up, and a supervisor would start it again. */
    start: (skewMs = 0) =>
      eventually(server.name, () => {
        const skew = `data:text/javascript,${encodeURIComponent(`const{now}=Date;Date.now=()=>now()+${skewMs}`)}`;
        server.process = runCli(args, { MESSAGEBOX_MONGODB_URI: uri, NODE_OPTIONS: `--import=${skew}` });
        return server.process.serving();
      }),
  };
  onStop(() => server.process.stop("SIGKILL"));
  await server.start((number - 1) * 90_000);
  return server;
}
