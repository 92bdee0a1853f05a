import { exec } from "node:child_process";
import { promisify } from "node:util";
import type { Delivery } from "../../../sdk/node.ts";
import { cutShort, limits } from "../../mailbox/limits.ts";
import { Failure } from "../exit-code.ts";
import { type BodyFlags, toBody } from "../input/body.ts";
import { note } from "../terminal/output.ts";

export type Answer = { readonly body: string | Uint8Array } | { readonly refusal: string };

interface Ended {
  readonly stdout?: Buffer;
  readonly stderr?: Buffer;
  /** The exit code, or why it could not run. */
  readonly code?: number | string | null;
  readonly signal?: NodeJS.Signals | null;
}

export async function answerByCommand(
  command: string,
  request: Delivery,
  flags: BodyFlags & { timeout: number },
): Promise<Answer> {
  const {
    stdout = Buffer.alloc(0),
    stderr,
    code,
    signal,
  } = await run(command, request, flags.timeout).catch((error: Ended) => error);
  // It may tell of this machine, so it is not for the requester.
  if (stderr?.length) note(stderr.toString().trimEnd());
  if (code === 0) return { body: toBody(stdout, flags) };
  // Ctrl-C reaches the command too, which is no reason to refuse the request.
  if (signal === "SIGINT") throw new Failure("interrupted", "Interrupted.");
  const reason = typeof code === "number" ? stdout.toString().trim() : "";
  return { refusal: cutShort(reason || `the responder's command ended with ${code ?? signal}`) };
}

/** The request reaches the command as input and variables, never as part of its command line. */
async function run(command: string, request: Delivery, timeout: number): Promise<Ended> {
  const env = {
    ...process.env,
    MESSAGE_ID: request.id,
    MESSAGE_SENDER: request.sender,
    MESSAGE_TYPE: request.type,
    MESSAGE_HEADERS: JSON.stringify(request.headers),
  };
  const running = promisify(exec)(command, { env, timeout, encoding: "buffer", maxBuffer: limits.messageBytes });
  // A command need not read its input.
  running.child.stdin?.on("error", () => {}).end(request.bytes());
  return { ...(await running), code: 0 };
}
