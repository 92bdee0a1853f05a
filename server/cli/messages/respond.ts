import { fromJson } from "@bufbuild/protobuf";
import { type Command, Option } from "commander";
import { ResponseSchema } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import type { Delivery, Messagebox, MessageboxError, Reason, Sources } from "../../../sdk/node.ts";
import { type ClientFlags, withClient, withClientFlags } from "../client-command.ts";
import { badInput } from "../exit-code.ts";
import { FieldInputs } from "../fields/field-flags.ts";
import { parseCount, parseDuration } from "../fields/flag-values.ts";
import { type BodyFlags, readBody, toOperands, withBodyFlags } from "../input/body.ts";
import { harmless } from "../terminal/harmless.ts";
import { note, write } from "../terminal/output.ts";
import { type Answer, answerByCommand } from "./answer-by-command.ts";
import { follow } from "./follow.ts";
import { ownFeedFlag, sourcesOf } from "./reading.ts";
import { showDelivery } from "./show.ts";

interface RespondFlags extends ClientFlags, BodyFlags {
  readonly exec?: string;
  readonly timeout: number;
  readonly refuse?: string;
  readonly receipt?: string;
  readonly max?: number;
  readonly concurrency: number;
}

type Headers = Record<string, string>;

const lateReasons: ReadonlySet<Reason> = new Set([
  "EXPIRED",
  "TAKEN_OVER",
  "ALREADY_ANSWERED",
  "WRONG_STATE",
  "NOT_FOUND",
]);

export function addRespondCommand(program: Command): void {
  const command = program
    .command("respond")
    .description("answer requests as they come, with a fixed body or a command's output")
    .argument("[topic]", "where the requests wait, unless --own-feed or --receipt says");
  withBodyFlags(command)
    .addOption(
      new Option(
        "--exec <command>",
        "run this in a shell for each request, with its body as input; the output is the response, or on failure the refusal",
      ).conflicts(["file", "refuse", "receipt"]),
    )
    .addOption(
      new Option("--timeout <duration>", "how long that may run").argParser(parseDuration).default(30_000, "30s"),
    )
    .addOption(new Option("--refuse <reason>", "decline, with this reason").conflicts("file"))
    .addOption(ownFeedFlag().conflicts("receipt"))
    .option("--receipt <receipt>", "answer just the request that poll took with this receipt")
    .option("-n, --max <number>", "end after this many requests", parseCount)
    .option("--concurrency <number>", "how many requests are answered at once", parseCount, 1);
  const inputs = new FieldInputs(command, ResponseSchema, { headers: "a header of the response" });
  withClientFlags(command, [
    `messagebox respond stock '{"count":12}'`,
    "messagebox respond stock --exec ./look-up-stock.sh --concurrency 4",
    "messagebox respond --receipt RECEIPT --refuse 'unknown article'",
  ]).action(() => respond(command.opts(), command.processedArgs, fromJson(ResponseSchema, inputs.read()).headers));
}

async function respond(flags: RespondFlags, args: string[], headers: Headers): Promise<void> {
  const { exec, refuse, receipt } = flags;
  const { topic, body } = toOperands(args, Boolean(flags.ownFeed || receipt));
  if (body !== undefined && (exec || refuse)) throw badInput("Give only one of a body, --exec and --refuse.");
  const sources = receipt ? [] : sourcesOf(topic ? [topic] : [], flags);
  if (exec) {
    const answerOf = (request: Delivery) => answerByCommand(exec, request, flags);
    return withClient(flags, (box) => keepResponding(box, sources, answerOf, headers, flags));
  }
  const answer: Answer = refuse ? { refusal: refuse } : { body: await readBody(body, flags) };
  await withClient(flags, (box) =>
    receipt
      ? send(box.byReceipt(receipt), answer, headers)
      : keepResponding(box, sources, async () => answer, headers, flags),
  );
}

function keepResponding(
  box: Messagebox,
  sources: Sources,
  answerOf: (request: Delivery) => Promise<Answer>,
  headers: Headers,
  flags: RespondFlags,
): Promise<void> {
  const { concurrency, max } = flags;
  async function handle(request: Delivery): Promise<void> {
    if (!request.isRequest) throw badInput(`${request.id} is not a request. Use "messagebox poll" or "tail".`);
    await write(showDelivery(request, flags));
    const answer = await answerOf(request);
    if ("refusal" in answer) note(`Refusing ${request.id}: ${harmless(answer.refusal)}`);
    await send(request, answer, headers).catch((error: MessageboxError) => {
      // Neither an outage nor one request that has ended meanwhile stops the rest.
      if (!error.retryable && !lateReasons.has(error.reason)) throw error;
      note(`Could not answer ${request.id}: ${error.message}`);
      return request.release().catch(() => {});
    });
  }
  return follow({
    subscribe: (handler, onError) =>
      box.subscribe(sources, handler, { concurrency, maxUnacked: concurrency, ackLast: true, onError }),
    handle,
    count: max,
    greeting: "Answering requests as they come.",
  });
}

function send(request: Pick<Delivery, "respond" | "refuse">, answer: Answer, headers: Headers): Promise<void> {
  return "refusal" in answer ? request.refuse(answer.refusal) : request.respond(answer.body, { headers });
}
