import { type DescMethodUnary, fromJson, type JsonObject } from "@bufbuild/protobuf";
import type { Command } from "commander";
import { fromWireError } from "../../../sdk/error.ts";
import { ErrorSchema } from "../../../sdk/gen/messagebox/v1/error_pb.ts";
import type { Messagebox } from "../../../sdk/node.ts";
import { limits } from "../../mailbox/limits.ts";
import type { ClientFlags } from "../client-command.ts";
import { parseCount } from "../fields/flag-values.ts";
import { note, print, printJson } from "../terminal/output.ts";
import { withProgress } from "../terminal/progress.ts";
import { type Column, formatDetails, formatEntries, rowsPerTable } from "./format.ts";
import { entriesFieldOf, entriesIn, listEntries, pagesOf } from "./invoke.ts";
import { printResults } from "./results.ts";

export interface Asking {
  readonly box: Messagebox;
  readonly method: DescMethodUnary;
  readonly request: JsonObject;
  readonly flags: CallFlags;
}

/** Makes the call, and prints its reply. */
export interface View {
  addFlags?(command: Command): void;
  show(asking: Asking): Promise<void>;
}

export interface CallFlags extends ClientFlags {
  readonly yes?: boolean;
  /** The paths of the fields that return to their defaults. */
  readonly reset?: string[];
  readonly max?: number;
  readonly raw?: boolean;
}

/** A list is printed in parts, so that it starts at once and takes little memory. */
const maxPartCharacters = 4 * 1024 * 1024;
const secretFields = ["key", "secret", "code"];

export const details: View = {
  show: async (asking) => printDetails(asking, await ask(asking)),
};

/** Every entry of a list: a row each, or a line of JSON each. */
export function table(...columns: Column[]): View {
  return {
    addFlags: (command) => command.option("-n, --max <number>", "list at most this many (default: all)", parseCount),
    async show({ box, method, request, flags: { json, max = Infinity } }) {
      const { message: schema, name } = entriesFieldOf(method);
      const entries: JsonObject[] = [];
      const flush = () =>
        json ? printJson(entries.splice(0)) : print(formatEntries(schema, entries.splice(0), columns));
      const paging = method.input.field.pageSize && { pageSize: Math.min(max, limits.batchItems) };
      let count = 0;
      let characters = 0;
      await withProgress("Listing", async () => {
        for await (const entry of listEntries(box, method, { ...request, ...paging })) {
          characters = JSON.stringify(entry).length + (entries.length > 0 ? characters : 0);
          entries.push(entry);
          if (++count === max) break;
          if (entries.length === rowsPerTable || characters > maxPartCharacters) await flush();
        }
      });
      if (entries.length > 0) await flush();
      if (count === 0 && !json) note(`There are no ${name.replaceAll("_", " ")}.`);
    },
  };
}

/** For a batch, whose results answer the request's list `itemsField`. */
export function results(itemsField: string): View {
  return {
    async show(asking) {
      const reply = await ask(asking);
      const outcomes = (asking.request[itemsField] as string[]).map((item, position) => {
        const { receipt, error } = (reply.results as JsonObject[])[position] ?? {};
        return {
          item,
          receipt: receipt ? String(receipt) : undefined,
          error: error ? fromWireError(fromJson(ErrorSchema, error)) : undefined,
        };
      });
      await printResults(outcomes, asking.flags);
    },
  };
}

/** The reply, with the entries of all its pages. */
export function ask({ box, method, request }: Asking): Promise<JsonObject> {
  return withProgress("Waiting for the server", async () => {
    let reply: JsonObject | undefined;
    for await (const page of pagesOf(box, method, request)) {
      if (reply) entriesIn(method, reply).push(...entriesIn(method, page));
      else reply = page;
    }
    return reply ?? {};
  });
}

export async function printDetails({ method, flags }: Asking, reply: JsonObject): Promise<void> {
  if (flags.json) return printJson([reply]);
  await print(formatDetails(method.output, reply) || "Done.");
  const secret = secretFields.find((name) => name in reply);
  if (secret) note(`Save the ${secret} now: it cannot be shown again.`);
}
