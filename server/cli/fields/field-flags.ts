import { type DescField, type DescMessage, type JsonObject, type JsonValue, ScalarType } from "@bufbuild/protobuf";
import { DurationSchema, TimestampSchema } from "@bufbuild/protobuf/wkt";
import { Argument, type Command, Help, Option } from "commander";
import { quote } from "../../base/refusal.ts";
import { reported, splitPair } from "./flag-values.ts";
import { fieldAt, setValueAt } from "./paths.ts";
import { readField } from "./read.ts";
import { choicesOf } from "./words.ts";

export interface FieldFlag {
  readonly help: string;
  /** Default: the field's name, in the singular for a list. */
  readonly name?: string;
  /** What stands for the value in the help. Default: by the field's type. */
  readonly value?: string;
  readonly isRequired?: boolean;
  /** For a list of messages: the fields of the one that a text stands for. */
  toFields?(text: string): unknown;
}

/** By the field's path. A text is the help. */
export type FieldFlags = Readonly<Record<string, string | FieldFlag>>;

/** A command's flags and arguments that each fill a field of one message, with names and types from its schema. */
export class FieldInputs {
  readonly #command: Command;
  readonly #schema: DescMessage;
  readonly #options = new Map<string, Option>();
  readonly #argumentPaths: string[] = [];

  constructor(command: Command, schema: DescMessage, flags: FieldFlags = {}, operands: FieldFlags = {}) {
    this.#command = command;
    this.#schema = schema;
    for (const [path, given] of Object.entries(operands)) this.#addArgument(path, toFlag(given));
    for (const [path, given] of Object.entries(flags)) this.#addOption(path, toFlag(given));
    command.configureHelp({ optionTerm });
  }

  /** The path of each flag, by the flag's name. */
  get pathsByName(): Map<string, string> {
    return new Map([...this.#options].map(([path, option]) => [option.name(), path]));
  }

  get givenPaths(): string[] {
    return [...this.#options.keys()].filter((path) => this.#valueOf(path) !== undefined);
  }

  /** The message, in protobuf's JSON. */
  read(): JsonObject {
    const message: JsonObject = {};
    this.#argumentPaths.forEach((path, position) => {
      const value: JsonValue | undefined = this.#command.processedArgs[position];
      if (value !== undefined) setValueAt(message, path, value);
    });
    for (const path of this.givenPaths) setValueAt(message, path, this.#valueOf(path) ?? null);
    return message;
  }

  #valueOf(path: string): JsonValue | undefined {
    return this.#command.getOptionValue(this.#options.get(path)?.attributeName() ?? "");
  }

  #addArgument(path: string, flag: FieldFlag): void {
    const field = fieldAt(this.#schema, path);
    const name = `${flag.name ?? field.name.replaceAll("_", "-")}${field.fieldKind === "list" ? "..." : ""}`;
    const argument = new Argument(flag.isRequired === false ? `[${name}]` : `<${name}>`, flag.help);
    this.#command.addArgument(argument.argParser(parserOf(field, flag)));
    this.#argumentPaths.push(path);
  }

  #addOption(path: string, flag: FieldFlag): void {
    const field = fieldAt(this.#schema, path);
    const isMany = field.fieldKind === "list" || field.fieldKind === "map";
    const name = flag.name ?? (isMany ? field.name.replace(/s$/, "") : field.name).replaceAll("_", "-");
    const help = [flag.help, field.enum && `: ${choicesOf(field).join(", ")}`, isMany && " (repeatable)"];
    const isSwitch = field.scalar === ScalarType.BOOL;
    const term = isSwitch ? `--${name}` : `--${name} <${flag.value ?? placeholderOf(field)}>`;
    const option = new Option(term, help.filter(Boolean).join("")).makeOptionMandatory(flag.isRequired === true);
    if (!isSwitch) option.argParser(parserOf(field, flag));
    // The fields of a oneof exclude each other.
    for (const [other, rival] of this.#options) {
      const isSibling = other.replace(/\w+$/, "") === path.replace(/\w+$/, "");
      if (isSibling && field.oneof?.fields.includes(fieldAt(this.#schema, other)))
        option.conflicts(rival.attributeName());
    }
    this.#command.addOption(option);
    this.#options.set(path, option);
    if (isSwitch && field.proto.proto3Optional) {
      this.#command.addOption(new Option(`--no-${name}`).hideHelp());
      twoWay.add(option);
    }
  }
}

/** The switches that have a `--no-` form, which the help shows on one line. */
const twoWay = new WeakSet<Option>();

function optionTerm(this: Help, option: Option): string {
  return twoWay.has(option) ? `--[no-]${option.name()}` : Help.prototype.optionTerm.call(this, option);
}

function toFlag(given: string | FieldFlag): FieldFlag {
  return typeof given === "string" ? { help: given } : given;
}

function placeholderOf(field: DescField): string {
  if (field.fieldKind === "map") return "name=value";
  if (field.message === DurationSchema) return "duration";
  if (field.message === TimestampSchema) return "time";
  if (field.enum) return "choice";
  return field.scalar === ScalarType.STRING ? "name" : "number";
}

function parserOf(field: DescField, { toFields }: FieldFlag): (text: string, earlier?: JsonValue) => JsonValue {
  const parse = (text: string, earlier?: JsonValue): JsonValue => {
    if (field.fieldKind === "map") return withPair(text, (earlier ?? {}) as JsonObject);
    if (field.fieldKind !== "list") return readField(field, text);
    return [earlier ?? [], readField(field, [toFields?.(text) ?? text])].flat();
  };
  return (text, earlier) => reported(() => parse(text, earlier));
}

function withPair(text: string, earlier: JsonObject): JsonObject {
  const [name, value] = splitPair(text);
  if (!name || value === undefined) throw new Error("Write it as name=value.");
  if (Object.hasOwn(earlier, name)) throw new Error(`${quote(name)} is given twice.`);
  return { ...earlier, [name]: value };
}
