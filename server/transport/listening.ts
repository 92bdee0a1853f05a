import { once } from "node:events";
import { createServer } from "node:net";
import type { Stoppable } from "../base/repeat.ts";

export interface Tls {
  readonly cert: Buffer;
  readonly key: Buffer;
}

export interface ListenOptions {
  readonly host: string;
  /** 0 takes any free port. */
  readonly port: number;
  readonly tls: Tls | undefined;
}

export interface Listening extends Stoppable {
  readonly url: string;
}

/** How long a stopping server waits for calls under way, before it cuts their connections. */
export const drainMs = 10_000;

export function addressOf({ host }: ListenOptions, port: number): string {
  return `${host.includes(":") ? `[${host}]` : host}:${port}`;
}

export function urlOf(options: ListenOptions, port: number): string {
  return `${options.tls ? "https" : "http"}://${addressOf(options, port)}`;
}

export function cannotListen(options: ListenOptions, flag: string, cause: Error): Error {
  const address = addressOf(options, options.port);
  const message = cause.message.includes("EADDRINUSE")
    ? `${address} is in use. Stop the program that has it, or choose another port with ${flag}.`
    : `Cannot listen on ${address}: ${cause.message}. Check --host and ${flag}.`;
  return new Error(message, { cause });
}

export async function checkPortsAreFree(host: string, portsByFlag: Record<string, number>): Promise<void> {
  for (const [flag, port] of Object.entries(portsByFlag)) {
    const probe = createServer().listen(port, host);
    await once(probe, "listening").catch((error: Error) => {
      throw cannotListen({ host, port, tls: undefined }, flag, error);
    });
    await once(probe.close(), "close");
  }
}
