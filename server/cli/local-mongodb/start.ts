import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import getPort from "get-port";
import writeFileAtomic from "write-file-atomic";
import type { Stoppable } from "../../base/repeat.ts";
import { findMongod } from "./find-mongod.ts";
import { type Guarded, spawnGuarded } from "./guard.ts";
import { prepareReplicaSet, replicaSet, uriOf } from "./replica-set.ts";

export interface LocalMongodb extends Stoppable {
  readonly uri: string;
  /** Rejects if mongod ends before `stop`. */
  readonly crashed: Promise<never>;
}

/** For tests: options in place of the usual ones, and server parameters beside them. */
interface Tuning {
  readonly options?: Readonly<Record<string, number>>;
  readonly parameters?: readonly string[];
}

/** After `kill -9` of a server, its mongod needs a moment to shut down and let go of the folder. */
const lockWaitMs = 10_000;

/** Starts a one-member replica set on loopback, with a password, that keeps its data in `folder`. */
export async function startLocalMongodb(folder: string, tuning: Tuning = {}): Promise<LocalMongodb> {
  const program = await findMongod();
  await mkdir(join(folder, "data"), { recursive: true, mode: 0o700 });
  const password = await secretIn(join(folder, "password"));
  await secretIn(join(folder, "keyfile"));

  for (const giveUpAt = Date.now() + lockWaitMs; ; ) {
    const port = await getPort({ host: "127.0.0.1" });
    const mongod = spawnGuarded(program, argsFor(folder, port, tuning));
    const ended = new AbortController();
    void mongod.exited.then(() => ended.abort());
    try {
      await prepareReplicaSet(port, password, ended.signal);
      return running(mongod, uriOf(port, password));
    } catch (error) {
      const hasEnded = ended.signal.aborted;
      await mongod.stop();
      if (!hasEnded) throw error;
      // Another program can take the port between our choosing it and mongod's opening it.
      if (mongod.output().includes("Address already in use") && Date.now() < giveUpAt) continue;
      if (!mongod.output().includes("DBPathInUse")) throw ending(mongod, "could not start");
      if (Date.now() > giveUpAt) {
        throw new Error(`Another server is using ${folder}. Stop it, or choose another --data-dir.`);
      }
    }
  }
}

function argsFor(folder: string, port: number, tuning: Tuning): string[] {
  const options = {
    dbpath: join(folder, "data"),
    pidfilepath: join(folder, "mongod.pid"),
    keyFile: join(folder, "keyfile"),
    replSet: replicaSet,
    bind_ip: "127.0.0.1",
    port,
    // The defaults take half of the memory and a twentieth of the disk.
    wiredTigerCacheSizeGB: 1,
    oplogSize: 1024,
    // There is no other member to hand over to.
    setParameter: "shutdownTimeoutMillisForSignaledShutdown=0",
    ...tuning.options,
  };
  const args = Object.entries(options).flatMap(([name, value]) => [`--${name}`, String(value)]);
  args.push(...(tuning.parameters ?? []).flatMap((parameter) => ["--setParameter", parameter]));
  return [...args, "--quiet", ...(process.platform === "win32" ? [] : ["--nounixsocket"])];
}

function running(mongod: Guarded, uri: string): LocalMongodb {
  const crashed = mongod.exited.then(() => Promise.reject(ending(mongod, "has stopped")));
  // After `stop` nobody is listening any more.
  crashed.catch(() => {});
  return { uri, crashed, stop: mongod.stop };
}

function ending(mongod: Guarded, what: string): Error {
  return new Error(`The local MongoDB ${what}. Its last lines were:\n${mongod.output()}`);
}

async function secretIn(file: string): Promise<string> {
  if (!existsSync(file)) await writeFileAtomic(file, randomBytes(24).toString("hex"), { mode: 0o600 });
  return readFile(file, "utf8");
}
