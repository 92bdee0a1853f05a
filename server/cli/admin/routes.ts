import type { Command } from "commander";
import { AdminService } from "../../../sdk/node.ts";
import { exitCodes } from "../exit-code.ts";
import type { FieldFlags } from "../fields/field-flags.ts";
import { addCalls } from "./call.ts";
import { ask, printDetails, table, type View } from "./views.ts";

const { method } = AdminService;

const verdict: View = {
  async show(asking) {
    const reply = await ask(asking);
    await printDetails(asking, reply);
    if (!reply.allowed) process.exitCode = exitCodes.refused;
  },
};

export function addRouteCommands(program: Command): void {
  addCalls(program.command("route").description("list, create, check and delete the routes into feeds"), {
    list: {
      method: method.listRoutes,
      description: "list routes",
      view: table("name", "sender", "receiver", "type"),
      examples: [""],
    },
    create: {
      method: method.createRoute,
      description: "let some endpoints send to the feeds of others",
      operands: { "route.name": { help: "its name (default: a random one)", isRequired: false } },
      flags: {
        ...partyFlags("sender", "from"),
        ...partyFlags("receiver", "to"),
        "route.type": "only messages of this type (default: any)",
      },
      examples: ["'chat in lyon' --from-site lyon --to-site lyon --type chat"],
    },
    check: {
      method: method.checkRoute,
      description: "tell whether one endpoint may send to another, and why; exits with 1 if not",
      operands: { sender: "an endpoint", receiver: "another" },
      flags: { type: "the type of the message" },
      view: verdict,
      examples: ["scanner-42 scanner-7 --type chat"],
    },
    delete: {
      method: method.deleteRoute,
      description: "delete a route",
      operands: { name: "the route" },
      loses: ({ name }) => `deletes the route "${name}"`,
      examples: ["'chat in lyon'"],
    },
  });
}

function partyFlags(side: string, preposition: string): FieldFlags {
  const choices = { endpoint: "this endpoint", site: "every endpoint of this site", kind: "every endpoint of a kind" };
  return Object.fromEntries(
    Object.entries(choices).map(([field, who]) => [
      `route.${side}.${field}`,
      { name: `${preposition}-${field}`, help: `${preposition} ${who}` },
    ]),
  );
}
