import { spawn } from "node:child_process";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { findGrpcurl } from "../interop/programs.ts";
import { anyPorts, watchCli } from "../support/cli.ts";
import { runIn, userEnv } from "./project.ts";

/** `--no` keeps npx from fetching a package of that name if ours is missing. */
const messagebox = ["--no", "--", "messagebox"];

/** `npx messagebox dev` in this project serves the panel, reflection and the client commands. */
export async function expectDevToServe(project) {
  const args = ["dev", ...anyPorts];
  const server = watchCli(spawn("npx", [...messagebox, ...args], { cwd: project, env: userEnv }), args);
  onTestFinished(() => server.stop());
  const { httpUrl, grpcUrl } = await server.serving();

  const [, script] = /<script [^>]*src="(.*?)"/.exec(await (await fetch(httpUrl)).text());
  const served = await fetch(new URL(script, httpUrl));
  expect([served.status, served.headers.get("content-type")]).toEqual([200, expect.stringContaining("javascript")]);
  await served.arrayBuffer();

  const { backend } = JSON.parse(await readFile(join(project, ".messagebox/credentials.json"), "utf8"));
  const grpcurl = [await findGrpcurl(), "-plaintext", "-H", `Authorization: Bearer ${backend}`, new URL(grpcUrl).host];
  expect(await runIn(project, [...grpcurl, "describe", "messagebox.v1.MessageService"])).toContain("rpc Post");

  await runIn(project, ["npx", ...messagebox, "post", "hello", "pick 4711"]);
  expect(await runIn(project, ["npx", ...messagebox, "poll", "hello"])).toContain("pick 4711");
}
