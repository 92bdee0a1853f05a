import type { DescMethodUnary, JsonObject } from "@bufbuild/protobuf";
import { type Command, InvalidArgumentError } from "commander";
import { withClient, withClientFlags } from "../client-command.ts";
import { badInput } from "../exit-code.ts";
import { type FieldFlags, FieldInputs } from "../fields/field-flags.ts";
import { setValueAt } from "../fields/paths.ts";
import { confirm, yesFlag } from "../terminal/confirm.ts";
import { type CallFlags, details, type View } from "./views.ts";

/** A command that makes one call of the API. Its arguments and flags are fields of the request, by their paths. */
export interface Call {
  readonly method: DescMethodUnary;
  readonly description: string;
  readonly operands?: FieldFlags;
  readonly flags?: FieldFlags;
  /** Fields that the command always sets, by their paths. */
  readonly fixed?: JsonObject;
  /** What would be lost, as in "deletes the topic". If there is anything, the command asks first. */
  loses?(request: JsonObject): string;
  /** Default: the reply's fields, one a line. */
  readonly view?: View;
  /** What follows the command's name. */
  readonly examples: readonly string[];
}

export function addCalls(parent: Command, calls: Readonly<Record<string, Call>>): void {
  for (const [name, call] of Object.entries(calls)) addCall(parent.command(name), call);
}

function addCall(command: Command, call: Call): void {
  const { method, view = details } = call;
  const inputs = new FieldInputs(command.description(call.description), method.input, call.flags, call.operands);
  const isUpdate = Boolean(method.input.field.updateMask);
  if (isUpdate && call.flags) addResetFlag(command, inputs);
  if (call.loses) command.addOption(yesFlag());
  view.addFlags?.(command);

  const examples = call.examples.map((example) => `${fullNameOf(command)} ${example}`.trim());
  withClientFlags(command, examples).action(async () => {
    const flags = command.opts<CallFlags>();
    const request = inputs.read();
    for (const [path, value] of Object.entries(call.fixed ?? {})) setValueAt(request, path, value);
    if (isUpdate) {
      request.updateMask = toMask([...inputs.givenPaths, ...Object.keys(call.fixed ?? {}), ...(flags.reset ?? [])]);
      // Present even if all of its fields are reset.
      request[method.input.fields[0]?.jsonName ?? ""] ??= {};
    }
    await withClient(flags, async (box) => {
      const loss = call.loses?.(request);
      if (loss) await confirm(loss, flags);
      await view.show({ box, method, request, flags });
    });
  });
}

function addResetFlag(command: Command, { pathsByName }: FieldInputs): void {
  const parse = (name: string, earlier: string[] = []): string[] => {
    const path = pathsByName.get(name);
    if (!path) throw new InvalidArgumentError(`Name one of ${[...pathsByName.keys()].join(", ")}.`);
    return [...earlier, path];
  };
  command.option("--reset <flag>", "return this flag's setting to its default (repeatable)", parse);
}

/** A mask's paths start within the thing that is updated. */
function toMask(paths: readonly string[]): string {
  if (paths.length === 0) throw badInput("Give a flag that says what to change; --help lists them.");
  return paths.map((path) => path.slice(path.indexOf(".") + 1)).join(",");
}

function fullNameOf(command: Command): string {
  return command.parent ? `${fullNameOf(command.parent)} ${command.name()}` : command.name();
}
