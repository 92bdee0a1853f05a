import { Command } from "commander";
import { minute } from "../base/clock.ts";
import type { Log } from "../base/log.ts";
import { type RunningServer, startServer } from "../start.ts";
import { requireMongodbUri, type ServerFlags, toServerOptions, withServerFlags } from "./server-flags.ts";
import { stopSignal } from "./stop-signal.ts";

/** Above the waits for calls, listeners and a database that does not answer, one after the other. */
const maxStopMs = minute;

export function serveCommand(): Command {
  return withServerFlags(new Command("serve"))
    .description("serve, against the MongoDB in MESSAGEBOX_MONGODB_URI")
    .action(async (flags: ServerFlags) => {
      const server = await startServer({ mongodbUri: requireMongodbUri(), ...(await toServerOptions(flags)) });
      await serveUntil(server, stopSignal());
    });
}

export async function serveUntil(server: RunningServer, end: Promise<void>): Promise<void> {
  const { httpUrl, grpcUrl, metricsUrl, engine } = server;
  engine.log.info({ httpUrl, grpcUrl, metricsUrl }, "serving");
  try {
    await end;
  } finally {
    engine.log.info("draining");
    exitAtLast(engine.log);
    await server.stop();
    engine.log.info("stopped");
  }
}

/** What is confirmed is stored, so ending at once loses nothing, where hanging would hold up a restart for good. */
function exitAtLast(log: Log): void {
  setTimeout(() => {
    log.fatal({ waitingFor: process.getActiveResourcesInfo() }, "stopping took too long");
    process.exit(1);
  }, maxStopMs).unref();
}
