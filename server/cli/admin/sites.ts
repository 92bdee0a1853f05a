import type { Command } from "commander";
import { AdminService } from "../../../sdk/node.ts";
import { addCalls } from "./call.ts";
import { table } from "./views.ts";

const { method } = AdminService;

export function addSiteCommands(program: Command): void {
  addCalls(program.command("site").description("list, create and delete sites"), {
    list: { method: method.listSites, description: "list sites", view: table("name", "createTime"), examples: [""] },
    create: {
      method: method.createSite,
      description: "create a site",
      operands: { "site.name": "its name" },
      examples: ["lyon"],
    },
    delete: {
      method: method.deleteSite,
      description: "delete a site that has no topics, endpoints, admin keys or routes",
      operands: { name: "the site" },
      loses: ({ name }) => `deletes the site "${name}" and its enrolment codes`,
      examples: ["lyon"],
    },
  });
}
