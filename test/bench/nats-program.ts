import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import which from "which";
import { cacheDir } from "../../server/cli/conda.ts";

const run = promisify(execFile);

/** The installed `nats-server`, or else Debian's, unpacked into the user's cache, which needs no root. */
export async function findNatsServer() {
  const cached = join(cacheDir, "nats-server");
  const found = (await which("nats-server", { nothrow: true })) ?? ["/usr/sbin/nats-server", cached].find(existsSync);
  if (found) return found;

  console.error(`Unpacking Debian's nats-server to ${cached}. This happens once.`);
  await mkdir(cacheDir, { recursive: true });
  const cwd = await mkdtemp(`${cached}-`);
  try {
    await run("apt-get", ["download", "nats-server"], { cwd });
    await run("dpkg-deb", ["-x", ...(await readdir(cwd)), "."], { cwd });
    await rename(join(cwd, "usr/sbin/nats-server"), cached);
    return cached;
  } catch (cause) {
    const advice = 'Put nats-server on PATH, run "apt-get update" and try again, or pass --no-peers.';
    throw new Error(`Cannot get nats-server with apt-get. ${advice}`, { cause });
  } finally {
    await rm(cwd, { recursive: true, force: true });
  }
}
