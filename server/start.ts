import type { Clock } from "./base/clock.ts";
import type { Log } from "./base/log.ts";
import type { Stoppable } from "./base/repeat.ts";
import { startBackground } from "./delivery/background.ts";
import { createEngine } from "./delivery/engine.ts";
import type { Engine } from "./delivery/parts.ts";
import { Destinations } from "./listeners/destinations.ts";
import type { Packager } from "./listeners/packager.ts";
import { withBuiltIns } from "./listeners/packagers.ts";
import { startSending } from "./listeners/sending.ts";
import { Gateway } from "./rpc/gateway.ts";
import { Metrics } from "./rpc/metrics.ts";
import { startDatabaseClock } from "./store/database-clock.ts";
import { openDatabase } from "./store/open-database.ts";
import { startGrpcServer } from "./transport/grpc-server.ts";
import { startHttpServer } from "./transport/http-server.ts";
import type { Tls } from "./transport/listening.ts";
import { startMetricsServer } from "./transport/metrics-server.ts";
import type { Patience } from "./transport/patience.ts";

export interface ServerOptions {
  readonly mongodbUri: string;
  readonly host: string;
  readonly httpPort: number;
  readonly grpcPort: number;
  readonly tls?: Tls;
  readonly corsOrigins?: readonly string[];
  /** The private addresses, ranges and host names that listeners may use. */
  readonly listenerAllow?: readonly string[];
  /** Default: true. */
  readonly sendToListeners?: boolean;
  /** Beside the built-in ones. */
  readonly packagers?: readonly Packager[];
  /** Where to serve Prometheus metrics. Default: nowhere. */
  readonly metrics?: { readonly host: string; readonly port: number };
  readonly patience?: Patience;
  readonly log: Log;
  /** Default: the database's. */
  readonly clock?: Clock;
}

export interface RunningServer extends Stoppable {
  readonly httpUrl: string;
  readonly grpcUrl: string;
  readonly metricsUrl: string | undefined;
  readonly engine: Engine;
  readonly gateway: Gateway;
}

/** Starts a server. Its `stop` ends the calls that wait, finishes the writes under way, and lets go of everything. */
export async function startServer(options: ServerOptions): Promise<RunningServer> {
  const { host, tls, patience, corsOrigins = [], log } = options;
  const listenerRules = {
    destinations: new Destinations(options.listenerAllow ?? []),
    packagers: withBuiltIns(options.packagers ?? []),
  };
  const stops: (() => Promise<unknown>)[] = [];
  const started = <Part extends Stoppable>(part: Part): Part => {
    stops.push(() => part.stop());
    return part;
  };
  const stop = async (): Promise<void> => {
    for (const stopPart of stops.splice(0).reverse()) await stopPart();
  };

  try {
    const database = await openDatabase(options.mongodbUri);
    stops.push(() => database.client.close());
    const engine = createEngine(database, options.clock ?? started(await startDatabaseClock(database, log)), log);
    await engine.directory.cache.catchUp();
    started(await startBackground(engine));

    if (options.sendToListeners ?? true) started(await startSending(engine, listenerRules));
    const gateway = new Gateway(engine, { configuration: describe(options), listenerRules });
    let metricsUrl: string | undefined;
    if (options.metrics) {
      gateway.metrics = new Metrics(engine, gateway);
      metricsUrl = `${started(await startMetricsServer(gateway.metrics.registry, options.metrics)).url}/metrics`;
    }
    const transports: Stoppable[] = [];
    stops.push(() => {
      gateway.drain();
      return Promise.all(transports.map((transport) => transport.stop()));
    });
    const http = await startHttpServer(gateway, log, { host, tls, patience, port: options.httpPort, corsOrigins });
    transports.push(http);
    const grpc = await startGrpcServer(gateway, engine, { host, tls, patience, port: options.grpcPort });
    transports.push(grpc);
    return { httpUrl: http.url, grpcUrl: grpc.url, metricsUrl, engine, gateway, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Lists what may be shown, so that a new option can never leak by default. */
function describe(options: ServerOptions): Record<string, string> {
  const { host, httpPort, grpcPort, tls, corsOrigins = [], sendToListeners = true, log } = options;
  return {
    host,
    httpPort: String(httpPort),
    grpcPort: String(grpcPort),
    tls: tls ? "on" : "off",
    corsOrigins: corsOrigins.join(","),
    sendToListeners: sendToListeners ? "on" : "off",
    logLevel: log.level,
  };
}
