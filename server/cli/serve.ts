import { Command } from "commander";
import { type RunningServer, startServer } from "../start.ts";
import { requireMongodbUri, type ServerFlags, toServerOptions, withServerFlags } from "./server-flags.ts";
import { stopSignal } from "./stop-signal.ts";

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
    await server.stop();
    engine.log.info("stopped");
  }
}
