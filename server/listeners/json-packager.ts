import { type OutgoingMessage, type Packager, toBase64 } from "./packager.ts";

export const jsonPackager: Packager = {
  name: "json",
  pack: (messages) => ({ contentType: "application/json", body: JSON.stringify({ messages: messages.map(toJson) }) }),
};

function toJson({ body, ...fields }: OutgoingMessage): object {
  if (body === null) return fields;
  return typeof body === "string" ? { ...fields, text: body } : { ...fields, data: toBase64(body) };
}
