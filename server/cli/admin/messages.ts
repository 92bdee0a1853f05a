import { fromJson, type JsonObject } from "@bufbuild/protobuf";
import { type Command, Option } from "commander";
import { MessageSchema } from "../../../sdk/gen/messagebox/v1/message_pb.ts";
import { Content, MailboxService } from "../../../sdk/node.ts";
import { Failure } from "../exit-code.ts";
import type { FieldFlags } from "../fields/field-flags.ts";
import { describeBody, indented, showBody } from "../messages/show.ts";
import { counted } from "../terminal/counted.ts";
import { print, write } from "../terminal/output.ts";
import { addCalls } from "./call.ts";
import { filterFlags } from "./mailbox-flags.ts";
import { ask, printDetails, results, table, type View } from "./views.ts";

const { method } = MailboxService;
const ids = "the messages";

const holderFlags: FieldFlags = {
  owner: { help: "the label under which the key holds them", value: "label" },
  force: "whoever holds them; for admins",
};

const wholeMessage: View = {
  addFlags: (command) => command.addOption(new Option("--raw", "print only the body, byte for byte").conflicts("json")),
  async show(asking) {
    const reply = await ask(asking);
    if (asking.flags.json) return printDetails(asking, reply);
    const content = new Content(fromJson(MessageSchema, reply.message ?? {}));
    if (asking.flags.raw) {
      if (!reply.bodyKept) throw new Failure("notFound", "The message has ended, and its body is not kept.");
      return write(showBody(content));
    }
    const { text, data, ...message } = reply.message as JsonObject;
    await printDetails(asking, { ...reply, message });
    if (content.body !== undefined) await print(`\nBODY\n${indented(describeBody(content.body))}`);
  },
};

export function addMessageCommands(program: Command): void {
  addCalls(
    program.command("message").description("find and read messages without taking them, and act on them by id"),
    {
      list: {
        method: method.listMessages,
        description: "list messages, oldest first",
        flags: { ...filterFlags, includeBodies: "also fetch the bodies" },
        view: table(
          ...["id", "topic", "feed", "sender", "postTime", "type", "ref", "group", "record"].map(
            (name) => `message.${name}`,
          ),
          "state",
          "owner",
          "size",
          "message.text",
        ),
        examples: ["--ref order:4711", "--topic picks --state dead --since 2h --include-bodies --json"],
      },
      get: {
        method: method.getMessage,
        description: "show a message, its fate and its timeline",
        operands: { id: "the message" },
        view: wholeMessage,
        examples: ["ID", "ID --raw > photo.jpg"],
      },
      assign: {
        method: method.assign,
        description: "lease ready messages by id",
        operands: { ids },
        flags: {
          owner: { help: "the label to hold them under", value: "label" },
          ownerEndpoint: "the endpoint that is to hold them (default: the key's own)",
          lease: "for how long (default: until released)",
        },
        view: results("ids"),
        examples: ["ID --owner worker-1"],
      },
      release: {
        method: method.releaseMessages,
        description: "release messages by id, counting no failure",
        operands: { ids },
        flags: holderFlags,
        view: results("ids"),
        examples: ["ID --force"],
      },
      cancel: {
        method: method.cancelMessages,
        description: "withdraw messages that the key sent, unless a reader has taken them",
        operands: { ids },
        loses: ({ ids }) => `withdraws ${counted((ids as string[]).length, "message")}`,
        view: results("ids"),
        examples: ["ID"],
      },
      delete: {
        method: method.deleteMessages,
        description: "delete messages by id",
        operands: { ids },
        flags: holderFlags,
        loses: ({ ids }) => `deletes ${counted((ids as string[]).length, "message")}`,
        view: results("ids"),
        examples: ["ID --yes"],
      },
      "delete-matching": {
        method: method.deleteMessages,
        description: "delete every message that matches",
        flags: { ...filterFlags, ...holderFlags, all: "required if only mailboxes are named" },
        loses: () => "deletes every message that matches",
        examples: ["--topic picks --state dead", "--feed scanner-42 --all"],
      },
      redrive: {
        method: method.redrive,
        description: "make dead and expired messages ready again",
        flags: filterFlags,
        examples: ["--topic picks", "--id ID"],
      },
      "extend-lifetime": {
        method: method.extendLifetime,
        description: "give waiting messages longer to live",
        flags: { lifetime: { help: "the least that each has left afterwards", isRequired: true }, ...filterFlags },
        examples: ["--feed scanner-42 --lifetime 14d"],
      },
    },
  );
}
