import { mkdir, readFile } from "node:fs/promises";
import { join, resolve } from "node:path";
import { Command } from "commander";
import { quote } from "shell-quote";
import writeFileAtomic from "write-file-atomic";
import { type RunningServer, startServer } from "../start.ts";
import { checkPortsAreFree } from "../transport/listening.ts";
import { addressesFile } from "./connection.ts";
import { demo, prepareDemo } from "./demo-account.ts";
import { flag } from "./flag.ts";
import { startLocalMongodb } from "./local-mongodb/start.ts";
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
  const options = await toServerOptions(flags);
  // Before MongoDB is fetched or started, so that the commonest mistake fails at once.
  await checkPortsAreFree(flags.host, { "--http-port": flags.httpPort, "--grpc-port": flags.grpcPort });
  const dataDir = resolve(flags.dataDir);
  await mkdir(dataDir, { recursive: true, mode: 0o700 });

  const givenUri = process.env.MESSAGEBOX_MONGODB_URI;
  const local = givenUri ? undefined : await startLocalMongodb(join(dataDir, "mongodb"));
  try {
    const server = await startServer({ ...options, mongodbUri: givenUri || (local?.uri ?? "") });
    const ends = [stopSignal(), ...(local ? [local.crashed] : [])];
    const announced = announce(server, dataDir);
    await serveUntil(
      server,
      announced.then(() => Promise.race(ends)),
    );
  } finally {
    await local?.stop();
  }
}

async function announce(server: RunningServer, dataDir: string): Promise<void> {
  const { httpUrl, grpcUrl, engine } = server;
  const credentialsFile = join(dataDir, "credentials.json");
  await prepareDemo(engine.directory, credentialsFile);
  await writeFileAtomic(join(dataDir, addressesFile), `${JSON.stringify({ httpUrl, grpcUrl }, null, 2)}\n`);
  const { admin } = JSON.parse(await readFile(credentialsFile, "utf8")) as { admin: string };
  console.log(banner(server, credentialsFile, admin));
}

/** The panel's link has the key in its fragment, which a browser never sends. */
function banner({ httpUrl, grpcUrl }: RunningServer, credentialsFile: string, adminKey: string): string {
  const deviceKey = `$(node -p 'require(process.argv[1]).device' ${quote([credentialsFile])})`;
  return `
Messagebox is ready.

  Panel               ${httpUrl}/#key=${adminKey}
  gRPC-web and JSON   ${httpUrl}
  gRPC                ${grpcUrl}
  Keys                ${credentialsFile}

Post a message as the demo device:

  curl ${httpUrl}/messagebox.v1.MessageService/Post -H "Authorization: Bearer ${deviceKey}" -H 'Content-Type: application/json' -d '{"messages":[{"topic":"${demo.topic}","text":"Hello"}]}'
`;
}
