import { exec } from "node:child_process";
import type { Delivery } from "../../../sdk/node.ts";
import { cutShort, limits } from "../../mailbox/limits.ts";
import { type BodyFlags, toBody } from "../input/body.ts";
import { note } from "../terminal/output.ts";

export type Answer = { readonly body: string | Uint8Array } | { readonly refusal: string };

/** The request reaches the command as input and variables, never as part of its command line. */
export function answerByCommand(
  command: string,
  request: Delivery,
  flags: BodyFlags & { timeout: number },
): Promise<Answer> {
  const { id, sender, type, headers } = request;
  const variables = {
    MESSAGE_ID: id,
    MESSAGE_SENDER: sender,
    MESSAGE_TYPE: type,
    MESSAGE_HEADERS: JSON.stringify(headers),
  };
  const options = {
    env: { ...process.env, ...variables },
    encoding: "buffer",
    maxBuffer: limits.messageBytes,
    timeout: flags.timeout,
  } as const;
  return new Promise<Answer>((resolve) => {
    const child = exec(command, options, (error, output, errorOutput) => {
      // It may tell of this machine, so it is not for the requester.
      if (errorOutput.length > 0) note(errorOutput.toString().trimEnd());
      if (!error) return resolve({ body: toBody(output, flags) });
      const reason = typeof error.code === "number" ? output.toString().trim() : "";
      resolve({ refusal: cutShort(reason || `the responder's command failed (${error.code ?? "out of time"})`) });
    });
    // A command need not read its input.
    child.stdin?.on("error", () => {}).end(request.bytes());
  }).catch(() => ({ refusal: "the request's type or headers do not fit in a command's variables" }));
}
