import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));
export const anyPorts = ["--http-port", "0", "--grpc-port", "0"];

export function scratchFolder() {
  return mkdtemp(join(tmpdir(), "messagebox-"));
}

/** This process's variables, without the `MESSAGEBOX_` ones. */
export function userEnvironment() {
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("MESSAGEBOX_")));
}

/** Runs the built command as a user would. */
export function runCli(args, env = {}) {
  const child = spawn(process.execPath, [join(root, "dist/server/cli/main.js"), ...args], {
    env: { ...userEnvironment(), ...env },
  });
  return watchCli(child, args);
}

/** Follows a command that was started with these arguments. */
export function watchCli(child, args) {
  const printed = { stdout: "", stderr: "" };
  const exited = once(child, "close").then(([code]) => ({ code, ...printed }));
  const lines = { stdout: createInterface(child.stdout), stderr: createInterface(child.stderr) };
  for (const [name, reader] of Object.entries(lines)) reader.on("line", (line) => (printed[name] += `${line}\n`));

  /** Resolves with the first match in what it prints, and fails if it ends without one. */
  function prints(name, pattern) {
    return new Promise((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(printed[name]);
        if (!match) return;
        lines[name].off("line", look);
        resolve(match[0]);
      };
      lines[name].on("line", look);
      look();
      exited.then(({ stderr }) => reject(new Error(`it ended without printing ${pattern}:\n${stderr}`)));
    });
  }

  return {
    pid: child.pid,
    child,
    exited,
    prints,
    async serving() {
      const { httpUrl, grpcUrl } = JSON.parse(await prints("stderr", /^\{.*"msg":"serving"\}$/m));
      if (args[0] === "dev") await prints("stdout", /curl .*/);
      return { httpUrl, grpcUrl };
    },
    stop(signal = "SIGTERM") {
      child.kill(signal);
      return exited;
    },
  };
}
