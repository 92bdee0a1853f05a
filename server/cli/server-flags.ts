import { readFile } from "node:fs/promises";
import { createSecureContext } from "node:tls";
import { type Command, InvalidArgumentError } from "commander";
import { createLog } from "../base/log.ts";
import { asError } from "../base/refusal.ts";
import { loadPackager } from "../listeners/packagers.ts";
import type { ServerOptions } from "../start.ts";
import type { Tls } from "../transport/listening.ts";
import { flag } from "./flag.ts";

export interface ServerFlags {
  readonly host: string;
  readonly httpPort: number;
  readonly grpcPort: number;
  readonly tlsCert?: string;
  readonly tlsKey?: string;
  readonly corsOrigin?: string[];
  readonly listenerAllow?: string[];
  readonly sendToListeners: string;
  readonly packager?: string[];
  readonly metricsHost: string;
  readonly metricsPort?: number;
  readonly logLevel: string;
}

export function withServerFlags(command: Command): Command {
  return command
    .addOption(flag("--host <address>", "where to listen").default("127.0.0.1"))
    .addOption(flag("--http-port <port>", "gRPC-web, Connect, /healthz and /readyz").default(8470).argParser(parsePort))
    .addOption(flag("--grpc-port <port>", "native gRPC, reflection and health").default(8471).argParser(parsePort))
    .addOption(flag("--tls-cert <file>", "a PEM certificate chain, which turns on TLS for both ports"))
    .addOption(flag("--tls-key <file>", "its PEM private key"))
    .addOption(
      flag("--cors-origin <origins>", "web origins that may call, separated by commas, or *").argParser(parseOrigins),
    )
    .addOption(
      flag("--listener-allow <addresses>", "private addresses, ranges or host names that listeners may use").argParser(
        parseList,
      ),
    )
    .addOption(flag("--send-to-listeners <on|off>", "whether this server sends").choices(["on", "off"]).default("on"))
    .addOption(flag("--packager <modules>", "files that each add a packager for listeners").argParser(parseList))
    .addOption(flag("--metrics-port <port>", "serve Prometheus metrics, which need no key").argParser(parsePort))
    .addOption(flag("--metrics-host <address>", "where to serve them").default("127.0.0.1"))
    .addOption(
      flag("--log-level <level>", "the least that is logged")
        .choices(["debug", "info", "warn", "error"])
        .default("info"),
    );
}

export async function toServerOptions(flags: ServerFlags): Promise<Omit<ServerOptions, "mongodbUri">> {
  const { host, httpPort, grpcPort, corsOrigin: corsOrigins, listenerAllow, packager = [] } = flags;
  return {
    ...{ host, httpPort, grpcPort, corsOrigins, listenerAllow },
    sendToListeners: flags.sendToListeners === "on",
    packagers: await Promise.all(packager.map(loadPackager)),
    metrics: flags.metricsPort === undefined ? undefined : { host: flags.metricsHost, port: flags.metricsPort },
    tls: await readTls(flags),
    log: createLog(flags.logLevel),
  };
}

/** A variable only, because other users of a machine can read a command line. */
export function requireMongodbUri(): string {
  const uri = process.env.MESSAGEBOX_MONGODB_URI;
  if (uri) return uri;
  throw new Error('Set MESSAGEBOX_MONGODB_URI to a MongoDB replica set, or run "messagebox dev", which starts one.');
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65535) {
    throw new InvalidArgumentError("A port is a number from 0 to 65535.");
  }
  return Number(text);
}

/** A list is separated by commas, or given by repeating its flag. */
export function parseList(text: string, earlier: string[] = []): string[] {
  const entries = text.split(",").map((entry) => entry.trim());
  return [...earlier, ...entries.filter(Boolean)];
}

function parseOrigins(text: string, earlier: string[] = []): string[] {
  const origins = parseList(text).map((origin) => {
    if (origin === "*") return origin;
    const url = URL.parse(origin);
    if (!url?.host) throw new InvalidArgumentError("An origin looks like https://app.example.com.");
    // Not `url.origin`, which is "null" for an app's own scheme, such as capacitor://localhost.
    return `${url.protocol}//${url.host}`;
  });
  return [...earlier, ...origins];
}

async function readTls({ tlsCert, tlsKey }: ServerFlags): Promise<Tls | undefined> {
  if (!tlsCert && !tlsKey) return undefined;
  if (!tlsCert || !tlsKey) throw new Error("Give both --tls-cert and --tls-key, or neither.");
  try {
    const tls = { cert: await readFile(tlsCert), key: await readFile(tlsKey) };
    createSecureContext(tls);
    return tls;
  } catch (cause) {
    throw new Error(`Cannot use --tls-cert and --tls-key: ${asError(cause).message}`, { cause });
  }
}
