import { join, resolve } from "node:path";
import { Command } from "commander";
import { quote } from "shell-quote";
import writeFileAtomic from "write-file-atomic";
import { addressesFile } from "./connection.ts";
import { demo } from "./demo-account.ts";
import { type DevServer, startDevServer } from "./dev-server.ts";
import { flag } from "./flag.ts";
import { serveUntil } from "./serve.ts";
import { type ServerFlags, toServerOptions, withServerFlags } from "./server-flags.ts";
import { stopSignal } from "./stop-signal.ts";

export function devCommand(): Command {
  return withServerFlags(new Command("dev"))
    .description("serve with a local MongoDB and a demo account")
    .addOption(flag("--data-dir <folder>", "where the database and credentials.json are kept").default(".messagebox"))
    .action(dev);
}

async function dev(flags: ServerFlags & { dataDir: string }): Promise<void> {
  const dataDir = resolve(flags.dataDir);
  const server = await startDevServer({
    ...(await toServerOptions(flags)),
    mongodbUri: process.env.MESSAGEBOX_MONGODB_URI,
    dataDir,
    account: demo.account,
  });
  const ends = [stopSignal(), server.crashed];
  await serveUntil(
    server,
    announce(server, dataDir).then(() => Promise.race(ends)),
  );
}

async function announce(server: DevServer, dataDir: string): Promise<void> {
  const { httpUrl, grpcUrl } = server;
  await writeFileAtomic(join(dataDir, addressesFile), `${JSON.stringify({ httpUrl, grpcUrl }, null, 2)}\n`);
  console.log(banner(server));
}

/** The panel's link has the key in its fragment, which a browser never sends. */
function banner({ httpUrl, grpcUrl, credentialsFile, keys }: DevServer): string {
  const deviceKey = `$(node -p 'require(process.argv[1]).device' ${quote([credentialsFile])})`;
  return `
Messagebox is ready.

  Panel               ${httpUrl}/#key=${keys.admin}
  gRPC-web and JSON   ${httpUrl}
  gRPC                ${grpcUrl}
  Keys                ${credentialsFile}

Post a message as the demo device:

  curl ${httpUrl}/messagebox.v1.MessageService/Post -H "Authorization: Bearer ${deviceKey}" -H 'Content-Type: application/json' -d '{"messages":[{"topic":"${demo.topic}","text":"Hello"}]}'
`;
}
