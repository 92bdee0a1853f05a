import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createLog } from "./base/log.ts";
import { randomId } from "./base/random-id.ts";
import { startDevServer } from "./cli/dev-server.ts";
import type { Packager } from "./listeners/packager.ts";

export type { OutgoingMessage, Package, Packager } from "./listeners/packager.ts";

export interface TestServerOptions {
  /** A replica set's database, in which the account stays. Default: a local MongoDB that `stop` deletes. */
  readonly mongodbUri?: string;
  /** Default: a free one. */
  readonly httpPort?: number;
  /** Default: a free one. */
  readonly grpcPort?: number;
  /** Web origins that may call, such as `http://localhost:5173`, or `*`. */
  readonly corsOrigins?: readonly string[];
  /** The private addresses, ranges and host names that listeners may use, such as `127.0.0.1`. */
  readonly listenerAllow?: readonly string[];
  /** Beside the built-in ones. */
  readonly packagers?: readonly Packager[];
  /** The log goes to standard error. Default: `warn`. */
  readonly logLevel?: "debug" | "info" | "warn" | "error" | "silent";
}

export interface TestServer {
  /** gRPC-web, Connect and the panel. */
  readonly httpUrl: string;
  /** Native gRPC, which the SDK speaks in Node. */
  readonly grpcUrl: string;
  /** `backend` covers all sites, and `device` is in the site `main`. */
  readonly keys: { readonly admin: string; readonly backend: string; readonly device: string };
  /** Finishes the writes under way and lets go of everything. Safe to repeat. */
  stop(): Promise<void>;
}

/** Starts the real server on 127.0.0.1, with a new account that has the site `main` and the topic `hello`. */
export async function startTestServer(options: TestServerOptions = {}): Promise<TestServer> {
  const { mongodbUri, httpPort = 0, grpcPort = 0, corsOrigins, listenerAllow, packagers, logLevel = "warn" } = options;
  const log = createLog(logLevel);
  const dataDir = await mkdtemp(join(tmpdir(), "messagebox-"));
  const removeData = () => rm(dataDir, { recursive: true, force: true });
  try {
    const { httpUrl, grpcUrl, keys, stop } = await startDevServer({
      ...{ mongodbUri, httpPort, grpcPort, corsOrigins, listenerAllow, packagers, log, dataDir },
      host: "127.0.0.1",
      // Its own, so that servers which share a database share no messages.
      account: `test-${randomId()}`,
    });
    let stopped: Promise<void> | undefined;
    return { httpUrl, grpcUrl, keys, stop: () => (stopped ??= stop().finally(removeData)) };
  } catch (error) {
    await removeData();
    throw error;
  }
}
