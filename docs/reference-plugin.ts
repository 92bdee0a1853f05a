// The plugin by which `buf generate` writes the API reference from the protos' comments.
import { type DescEnum, type DescField, type DescMessage, type DescMethod, ScalarType } from "@bufbuild/protobuf";
import { createEcmaScriptPlugin, getComments, runNodeJs, type Schema } from "@bufbuild/protoplugin";

/** The most used first. A service that is not named here follows them. */
const leadingServices = ["MessageService", "MailboxService", "EndpointService"];

const introduction = `<!-- Written by "npm run generate". Change the protos, not this page. -->

# API reference

Every call and type of the package \`messagebox.v1\`, from the [protos](../../proto/messagebox/v1). Fields have their JSON
names here; the descriptions use the protos' own, so \`max_messages\` is \`maxMessages\`. [The API](../api.md) has the
protocols, errors and limits.`;

function describePackage({ files }: Schema): string {
  const rank = ({ name }: { name: string }) => [...leadingServices, name].indexOf(name);
  const services = files.flatMap((file) => file.services).sort((a, b) => rank(a) - rank(b));
  // A request or reply is shown with its call, and has no heading of its own.
  const callOf = new Map<DescMessage | DescEnum, DescMethod>();
  for (const call of services.flatMap(({ methods }) => methods)) callOf.set(call.input, call).set(call.output, call);
  const types = files
    .flatMap(({ messages, enums }) => [...messages, ...enums])
    .filter((type) => !callOf.has(type))
    .sort((a, b) => a.name.localeCompare(b.name, "en"));

  function typeOf(field: DescField): string {
    const type = field.message ?? field.enum;
    let name = type?.name ?? ScalarType[field.scalar ?? 0].toLowerCase();
    if (type && files.includes(type.file)) name = link(name, callOf.get(type)?.name);
    if (field.fieldKind === "map") return `map of ${name}`;
    if (field.fieldKind === "list") return `list of ${name}`;
    return field.proto.proto3Optional ? `optional ${name}` : name;
  }

  function fieldsOf({ fields }: DescMessage): string {
    if (fields.length === 0) return "No fields.";
    const rows = fields.map((field) => [`\`${field.jsonName}\``, typeOf(field), describeField(field)]);
    return table(["Field", "Type", "Description"], rows);
  }

  function describeCall(call: DescMethod): string[] {
    const reply = call.methodKind === "server_streaming" ? "Streams" : "Returns";
    const part = (verb: string, type: DescMessage) => [`${verb} \`${type.name}\`. ${commentOf(type)}`, fieldsOf(type)];
    return [`### ${call.name}`, commentOf(call), ...part("Takes", call.input), ...part(reply, call.output)];
  }

  const contents = services.map(({ name, methods }) => [link(name), methods.map((call) => link(call.name)).join(", ")]);
  const paragraphs = [
    introduction,
    table(["Service", "Calls"], contents),
    ...services.flatMap((service) => [
      `## ${service.name}`,
      commentOf(service),
      ...service.methods.flatMap(describeCall),
    ]),
    "## Types",
    ...types.flatMap((type) => [
      `### ${type.name}`,
      commentOf(type),
      type.kind === "enum" ? valuesOf(type) : fieldsOf(type),
    ]),
  ];
  return paragraphs
    .map((text) => text.trim())
    .filter(Boolean)
    .join("\n\n");
}

function describeField(field: DescField): string {
  if (!field.oneof) return commentOf(field);
  const others = field.oneof.fields.filter((other) => other !== field).map(({ jsonName }) => `\`${jsonName}\``);
  return `${commentOf(field)} ${commentOf(field.oneof)} Not with ${others.join(" or ")}.`;
}

function valuesOf({ values }: DescEnum): string {
  const rows = values.filter(({ number }) => number !== 0).map((value) => [`\`${value.name}\``, commentOf(value)]);
  return table(["Value", "Description"], rows);
}

function commentOf(element: Parameters<typeof getComments>[0]): string {
  return (getComments(element).leading ?? "").replace(/^ /gm, "").trim();
}

function link(text: string, heading = text): string {
  return `[${text}](#${heading.toLowerCase()})`;
}

function table(headings: string[], rows: string[][]): string {
  const cell = (text: string) => text.replace(/\s+/g, " ").replaceAll("|", "\\|").trim();
  return [headings, headings.map(() => "---"), ...rows].map((row) => `| ${row.map(cell).join(" | ")} |`).join("\n");
}

runNodeJs(
  createEcmaScriptPlugin({
    name: "reference",
    version: "1",
    generateTs: (schema) => schema.generateFile("README.md").print(describePackage(schema)),
  }),
);
