import type { DescField, DescMessage, JsonObject, JsonValue } from "@bufbuild/protobuf";

/** The field that a path such as `topic.settings.lease` names. */
export function fieldAt(schema: DescMessage, path: string): DescField {
  const [name = "", ...rest] = path.split(".");
  const field = schema.field[name];
  if (!field) throw new Error(`${schema.name} has no field ${name}`);
  return rest.length > 0 && field.message ? fieldAt(field.message, rest.join(".")) : field;
}

export function valueAt(object: JsonObject, path: string): JsonValue | undefined {
  return path.split(".").reduce<JsonValue | undefined>((value, name) => (value as JsonObject)?.[name], object);
}

export function setValueAt(object: JsonObject, path: string, value: JsonValue): void {
  const [name = "", ...rest] = path.split(".");
  object[name] = rest.length === 0 ? value : (object[name] ?? {});
  if (rest.length > 0) setValueAt(object[name] as JsonObject, rest.join("."), value);
}

/** The type of a field that holds fields of its own, as a duration or a time does not. */
export function nestedSchemaOf({ message }: DescField): DescMessage | undefined {
  return message?.typeName.startsWith("google.protobuf.") ? undefined : message;
}
