import { spawn } from "node:child_process";
import { once } from "node:events";

/**
 * Runs between us and the program. Its standard input ends when we do, even by `kill -9`, and it then
 * stops the program. It is source text, so that it runs the same from `dist` and from the sources.
 */
const guardSource = `
  const [program, ...args] = process.argv.slice(1);
  const child = require("node:child_process").spawn(program, args, { stdio: ["ignore", "inherit", "inherit"] });
  const stop = () => {
    child.kill();
    setTimeout(() => child.kill("SIGKILL"), 20000);
  };
  child.on("exit", (code) => process.exit(code ?? 1));
  process.on("SIGTERM", stop).on("SIGINT", stop).on("SIGHUP", stop);
  process.stdin.on("end", stop).resume();
`;

export interface Guarded {
  /** Resolves with the exit code. */
  readonly exited: Promise<number>;
  /** The end of what it printed. */
  output(): string;
  stop(): Promise<void>;
}

/** Starts a program that never outlives this process. */
export function spawnGuarded(program: string, args: readonly string[], env = process.env): Guarded {
  // Detached, so that Ctrl-C reaches us alone and the server can drain before its database stops.
  const guard = spawn(process.execPath, ["-e", guardSource, "--", program, ...args], {
    detached: true,
    windowsHide: true,
    env,
  });
  let output = "";
  for (const stream of [guard.stdout, guard.stderr]) {
    stream.on("data", (chunk: Buffer) => {
      output = (output + chunk.toString()).slice(-8000);
    });
  }
  guard.stdin.on("error", () => {});
  const exited = once(guard, "close").then(([code]) => code as number);
  return {
    exited,
    output: () => output,
    async stop() {
      guard.stdin.end();
      await exited;
    },
  };
}
