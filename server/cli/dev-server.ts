import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { type RunningServer, type ServerOptions, startServer } from "../start.ts";
import { checkPortsAreFree } from "../transport/listening.ts";
import { type Keys, prepareDemo } from "./demo-account.ts";
import { startLocalMongodb } from "./local-mongodb/start.ts";

interface DevServerOptions extends Omit<ServerOptions, "mongodbUri"> {
  /** Default: a local MongoDB, which keeps its data in `dataDir`. */
  readonly mongodbUri?: string;
  readonly dataDir: string;
  readonly account: string;
}

export interface DevServer extends RunningServer {
  readonly keys: Keys;
  readonly credentialsFile: string;
  /** Rejects if the local MongoDB ends before `stop`. */
  readonly crashed: Promise<never>;
}

/** Starts a server with all that a first call needs: a database, an account and its keys. */
export async function startDevServer({ dataDir, account, ...options }: DevServerOptions): Promise<DevServer> {
  // Before MongoDB is fetched or started, so that the commonest mistake fails at once.
  await checkPortsAreFree(options.host, { "--http-port": options.httpPort, "--grpc-port": options.grpcPort });
  await mkdir(dataDir, { recursive: true, mode: 0o700 });

  const mongodb = options.mongodbUri
    ? { uri: options.mongodbUri, crashed: new Promise<never>(() => {}), stop: async () => {} }
    : await startLocalMongodb(join(dataDir, "mongodb"));
  let server: RunningServer | undefined;
  async function stop(): Promise<void> {
    try {
      await server?.stop();
    } finally {
      await mongodb.stop();
    }
  }

  try {
    server = await startServer({ ...options, mongodbUri: mongodb.uri });
    const credentialsFile = join(dataDir, "credentials.json");
    const keys = await prepareDemo(server.engine.directory, account, credentialsFile);
    return { ...server, keys, credentialsFile, crashed: mongodb.crashed, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}
