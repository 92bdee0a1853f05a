import { execFile, spawn } from "node:child_process";
import { randomInt } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { readFile, rm, writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished } from "vitest";
import which from "which";
import { installFromCondaForge } from "../../server/cli/conda.ts";
import { root, scratchFolder } from "../support/cli.ts";

export const buf = join(root, "node_modules/.bin/buf");

export async function run(program, args, env) {
  return (await promisify(execFile)(program, args, { cwd: root, env: { ...process.env, ...env } })).stdout;
}

/** Starts a program that prints a JSON value for each frame, and gives a function that returns those so far. */
export function runStreaming(program, args) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "ignore"], detached: true });
  // Its whole group, since npm's `buf` starts the real one as a child.
  onTestFinished(() => void (child.exitCode === null && process.kill(-child.pid)));
  let printed = "";
  child.stdout.on("data", (chunk) => (printed += chunk));
  return () => (printed.match(/^(\{\}|\{\n.*?\n\})$/gms) ?? []).map((text) => JSON.parse(text));
}

export async function findGrpcurl() {
  const onPath = await which("grpcurl", { nothrow: true });
  const folder = onPath ? undefined : await installFromCondaForge("grpcurl");
  if (!onPath && !folder) throw new Error("Install grpcurl, or micromamba to get it from conda-forge.");
  return onPath ?? join(folder, "grpcurl");
}

/** The code blocks of one language in a page, joined. */
export async function documented(language, file = join(root, "docs/wire.md")) {
  const page = await readFile(file, "utf8");
  return [...page.matchAll(new RegExp(`^\`\`\`${language}\n(.*?)^\`\`\``, "gms"))].map(([, code]) => code).join("");
}

export async function scratchUntilEnd() {
  const folder = await scratchFolder();
  onTestFinished(() => rm(folder, { recursive: true }));
  return folder;
}

/** nginx in front of a server, from the example file with only its addresses changed. Gives its two URLs. */
export async function startNginx({ httpUrl, grpcUrl }) {
  const folder = await scratchUntilEnd();
  // It cannot choose free ports, so it gets a loopback address to itself.
  const host = `127.${randomInt(1, 255)}.${randomInt(256)}.${randomInt(1, 255)}`;
  const servers = (await readFile(join(root, "deploy/nginx.conf"), "utf8"))
    .replaceAll("listen 127.0.0.1", `listen ${host}`)
    .replace("127.0.0.1:8470", new URL(httpUrl).host)
    .replace("127.0.0.1:8471", new URL(grpcUrl).host);
  const paths = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const http = `access_log off; ${paths.join(" ")} include messagebox.conf;`;
  await writeFile(join(folder, "messagebox.conf"), servers);
  await writeFile(join(folder, "nginx.conf"), `daemon off; master_process off; pid pid; events {} http { ${http} }`);

  const program = await which("nginx", { path: [process.env.PATH, "/usr/sbin"].join(delimiter) });
  const nginx = spawn(program, ["-p", folder, "-c", "nginx.conf", "-e", "error.log"], { stdio: "inherit" });
  const exited = once(nginx, "exit");
  onTestFinished(async () => {
    nginx.kill("SIGKILL");
    await exited;
  });
  // Written once it is listening.
  await expect.poll(() => existsSync(join(folder, "pid"))).toBe(true);
  return { httpUrl: `http://${host}:8480`, grpcUrl: `http://${host}:8481` };
}
