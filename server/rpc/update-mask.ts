import type { DescMessage, Message } from "@bufbuild/protobuf";
import { reflect } from "@bufbuild/protobuf/reflect";
import type { FieldMask } from "@bufbuild/protobuf/wkt";
import { invalid, quote } from "../base/refusal.ts";

/** Says whether an update changes a field, named by a path such as `settings.maxDepth`. */
export type Chosen = (path: string) => boolean;

/**
 * With a mask, the fields that it names or contains; without one, those that are set.
 * `changeable` lists the top-level fields that a mask may name.
 */
export function chosenFields(
  schema: DescMessage,
  message: Message,
  changeable: readonly string[],
  mask?: FieldMask,
): Chosen {
  const known = new Map<string, boolean>();
  const outer = reflect(schema, message);
  for (const field of schema.fields.filter(({ localName }) => changeable.includes(localName))) {
    known.set(field.localName, outer.isSet(field));
    if (field.fieldKind !== "message") continue;
    const inner = outer.get(field);
    for (const each of field.message.fields) known.set(`${field.localName}.${each.localName}`, inner.isSet(each));
  }
  if (!mask?.paths.length) return (path) => known.get(path) ?? false;

  const named = new Set(
    mask.paths.map((path) => path.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())),
  );
  const unknown = [...named].find((path) => !known.has(path));
  if (unknown !== undefined) {
    throw invalid(`update_mask names ${quote(unknown)}, which is not a field that can be changed`);
  }
  return (path) => named.has(path) || named.has(path.split(".")[0] ?? "");
}
