import { fromJson } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { NewMessageSchema } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import { type Content, RequestError } from "../../../sdk/node.ts";
import { type ClientFlags, withClient, withClientFlags } from "../client-command.ts";
import { badInput, exitCauseOf, Failure } from "../exit-code.ts";
import { FieldInputs } from "../fields/field-flags.ts";
import { parseDuration } from "../fields/flag-values.ts";
import { type BodyFlags, readBody, toOperands, withBodyFlags } from "../input/body.ts";
import { harmless } from "../terminal/harmless.ts";
import { printJson, write } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { labelFlags, toPostOptions } from "./new-message.ts";
import { showBody, toJsonContent } from "./show.ts";

interface RequestFlags extends ClientFlags, BodyFlags {
  readonly to?: string;
  readonly wait?: number;
}

export function addRequestCommands(program: Command): void {
  const request = program
    .command("request")
    .description("post a request, wait, and print its response")
    .argument("[topic]", "where it goes, unless --to says");
  withBodyFlags(request)
    .option("--to <endpoint>", "ask this endpoint, through its feed")
    .option("--wait <duration>", "how long to wait, up to 5m (default: 30s)", parseDuration);
  const inputs = new FieldInputs(request, NewMessageSchema, {
    ...labelFlags,
    lifetime: "its deadline (default: the wait)",
  });
  withClientFlags(request, [
    `messagebox request stock '{"sku":"A-1"}' --wait 8s`,
    "messagebox request --to scanner-42 battery --wait 0s --lifetime 1h",
  ]).action(async () => {
    const flags = request.opts<RequestFlags>();
    const { topic, body } = toOperands(request.processedArgs, Boolean(flags.to));
    const destination = flags.to ? { to: flags.to } : topic;
    if (!destination) throw badInput("Name a topic, or give --to.");
    const { key, ...options } = toPostOptions(fromJson(NewMessageSchema, inputs.read()));
    const content = await readBody(body, flags);
    await withClient(flags, (box) =>
      printOutcome(box.request(destination, content, { ...options, key: key || undefined, wait: flags.wait }), flags),
    );
  });

  const response = program
    .command("response")
    .description("collect the response to an earlier request")
    .argument("<id>", "the request's id")
    .option("--wait <duration>", "how long to wait, up to 5m (default: not at all)", parseDuration);
  withClientFlags(response, ["messagebox response ID --wait 1m"]).action((id: string, flags: RequestFlags) =>
    withClient(flags, (box) => printOutcome(box.getResponse(id, { wait: flags.wait }), flags)),
  );
}

async function printOutcome(asked: Promise<Content>, { json }: RequestFlags): Promise<void> {
  try {
    const response = await withProgress("Waiting for the response", () => asked);
    await (json ? printJson([{ outcome: "ANSWERED", ...toJsonContent(response) }]) : write(showBody(response)));
  } catch (error) {
    if (!(error instanceof RequestError)) throw error;
    const { id, reason, message } = error;
    if (json) await printJson([{ outcome: reason, id, message }]);
    const problem = reason === "REFUSED" ? `the request was refused: ${harmless(message)}` : message;
    const hint = reason === "PENDING" ? `; collect it with: messagebox response ${id}` : ` (${id})`;
    throw new Failure(exitCauseOf(error), problem + hint);
  }
}
