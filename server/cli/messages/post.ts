import { fromJson } from "@bufbuild/protobuf";
import { type Command, Option } from "commander";
import { NewMessageSchema } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import type { Posted } from "../../../sdk/node.ts";
import { type ClientFlags, withClient, withClientFlags } from "../client-command.ts";
import { badInput } from "../exit-code.ts";
import { FieldInputs } from "../fields/field-flags.ts";
import { type BodyFlags, readBody, toOperands, withBodyFlags } from "../input/body.ts";
import { standardInput } from "../input/source.ts";
import { counted } from "../terminal/counted.ts";
import { harmless } from "../terminal/harmless.ts";
import { note, print, printJson } from "../terminal/output.ts";
import { bodyPerLine, messagePerLine } from "./line-formats.ts";
import { goesToFeeds, labelFlags, postMessage, withBody } from "./new-message.ts";
import { postLines } from "./post-lines.ts";

interface PostFlags extends ClientFlags, BodyFlags {
  readonly ndjson?: boolean;
  readonly messages?: boolean;
}

export function addPostCommand(program: Command): void {
  const command = program
    .command("post")
    .description("post a message, or one for each line of NDJSON")
    .argument("[topic]", "where it goes, unless --to, --to-site or --publish says");
  withBodyFlags(command)
    .addOption(new Option("--ndjson", "post each line of JSON as a body").conflicts("binary"))
    .addOption(
      new Option("--messages", "post each line as a whole message, with the fields of the API").conflicts([
        "binary",
        "ndjson",
      ]),
    );
  const inputs = new FieldInputs(command, NewMessageSchema, {
    to: { help: "post to this endpoint's feed", value: "endpoint" },
    toSites: { help: "post to the feed of every device of this site", value: "site" },
    publish: "post to the feeds that subscribe to its --type",
    requireRecipients: "fail if a publication reaches nobody",
    ...labelFlags,
    lifetime: "how long it may wait, if less than the mailbox's lifetime",
    owner: { help: "store it already held under this label", value: "label" },
    ownerEndpoint: "the endpoint that holds it under --owner",
  });
  withClientFlags(command, [
    `messagebox post picks '{"sku":"A-1"}' --ref order:4711 --header job=J7`,
    "messagebox post --to scanner-42 --type route --file route.pdf",
    "messagebox post picks --ndjson --file picks.ndjson",
    `echo '{"topic":"picks","group":"J7","text":"A-1"}' | messagebox post --messages`,
  ]).action(() => post(command.opts(), command.processedArgs, inputs));
}

async function post(flags: PostFlags, args: string[], inputs: FieldInputs): Promise<void> {
  const given = inputs.read();
  const hasFeeds = goesToFeeds(fromJson(NewMessageSchema, given));
  const { topic, body } = toOperands(args, hasFeeds);
  if (!topic && !hasFeeds && !flags.messages) throw badInput("Name a topic, or give --to, --to-site or --publish.");
  const fields = topic ? { ...given, topic } : given;

  if (flags.ndjson || flags.messages) {
    if (body !== undefined && body !== standardInput)
      throw badInput("Give the lines with --file, or on standard input.");
    const { key, ...shared } = fields;
    const job = {
      file: flags.file ?? standardInput,
      toMessage: flags.messages ? messagePerLine(shared) : bodyPerLine(shared),
      runKey: key as string | undefined,
      shared,
      json: flags.json,
    };
    return withClient(flags, (box) => postLines(box, job));
  }

  const message = withBody(fromJson(NewMessageSchema, fields), await readBody(body, flags));
  await withClient(flags, async (box) => {
    const posted = await postMessage(box, message);
    if (flags.json) return printJson([posted]);
    await print(posted.id);
    for (const remark of remarksOn(posted)) note(remark);
  });
}

function* remarksOn({ duplicate, coalesced, recipients, unreached = [] }: Posted): Generator<string> {
  if (duplicate) yield "It was already stored under this key.";
  if (coalesced === "tookPlace") yield "It took the place of its record's waiting message.";
  if (coalesced === "dropped") yield "It was dropped in favour of its record's waiting message.";
  if (recipients !== undefined) yield `It reached ${counted(recipients, "feed")}.`;
  for (const { endpoint, reason } of unreached) yield `It did not reach ${harmless(endpoint)}: ${reason}`;
}
