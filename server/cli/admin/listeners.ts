import type { Command } from "commander";
import { AdminService } from "../../../sdk/node.ts";
import type { FieldFlags } from "../fields/field-flags.ts";
import { addCalls } from "./call.ts";
import { table } from "./views.ts";

const { method } = AdminService;
const name = "the listener";
const url = "the receiver's http or https URL";

const sendingFlags: FieldFlags = {
  "listener.packager": "json, xml, raw, or one that the server has added",
  "listener.batchSize": "the most messages in one request",
  "listener.batchWait": "how long a batch waits to fill up",
  "listener.timeout": "for one request and its response",
  "listener.maxInFlight": "the most requests under way",
  "listener.capturing": "accept posts to its mailbox",
  "listener.sending": "send; while it does not, messages wait",
};

export function addListenerCommands(program: Command): void {
  addCalls(program.command("listener").description("list, create, change and delete HTTP listeners"), {
    list: {
      method: method.listListeners,
      description: "list listeners",
      view: table("name", "topic", "feed", "url", "status.state", "status.backlog", "status.dead", "status.lastError"),
      examples: [""],
    },
    get: {
      method: method.getListener,
      description: "show a listener and how it stands",
      operands: { name },
      examples: ["erp"],
    },
    create: {
      method: method.createListener,
      description: "push a mailbox to an HTTP receiver, and print the secret that signs the requests",
      operands: { "listener.name": "its name", "listener.url": url },
      flags: {
        "listener.topic": "the topic to push",
        "listener.feed": { help: "or the back-end whose feed to push", value: "endpoint" },
        ...sendingFlags,
      },
      examples: ["erp https://erp.example.com/picks --topic picks --packager xml"],
    },
    update: {
      method: method.updateListener,
      description: "change a listener",
      operands: { "listener.name": name },
      flags: { "listener.url": { name: "receiver", value: "url", help: url }, ...sendingFlags },
      examples: ["erp --no-sending", "erp --receiver https://erp.example.com/v2/picks"],
    },
    "rotate-secret": {
      method: method.rotateListenerSecret,
      description: "print a new secret; for a day, requests are signed with the old one too",
      operands: { name },
      loses: ({ name }) => `ends the present secret of "${name}" in a day`,
      examples: ["erp"],
    },
    delete: {
      method: method.deleteListener,
      description: "delete a listener; its mailbox keeps its messages",
      operands: { name },
      loses: ({ name }) => `deletes the listener "${name}" and its secret`,
      examples: ["erp"],
    },
  });
}
