import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import envPaths from "env-paths";
import which from "which";

export const cacheDir = envPaths("messagebox", { suffix: "" }).cache;

/**
 * Installs a conda-forge package into the user's cache, once, and returns the folders of its programs.
 * Returns undefined if neither micromamba nor conda is installed.
 */
export async function installFromCondaForge(name: string, versions = ""): Promise<string | undefined> {
  const prefix = join(cacheDir, `conda-${name}`);
  const programs = join(prefix, process.platform === "win32" ? "Library/bin" : "bin");
  // Written last, so that an install which was cut off is made again.
  const marker = join(prefix, ".complete");
  if (existsSync(marker)) return programs;
  const tool = (await which("micromamba", { nothrow: true })) ?? (await which("conda", { nothrow: true }));
  if (!tool) return undefined;

  console.error(`Installing ${name} from conda-forge into ${prefix}. This happens once.`);
  await rm(prefix, { recursive: true, force: true });
  const args = [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    prefix,
    "--override-channels",
    "--channel",
    "conda-forge",
    name + versions,
  ];
  const [code] = await once(spawn(tool, args, { stdio: ["ignore", 2, 2] }), "exit");
  if (code !== 0) throw new Error(`${tool} could not install ${name}; its output is above.`);
  await writeFile(marker, "");
  return programs;
}
