import { type OutgoingMessage, type Packager, toBase64, toIsoText } from "./packager.ts";

export const jsonPackager: Packager = {
  name: "json",
  pack: (messages) => ({ contentType: "application/json", body: JSON.stringify({ messages: messages.map(toJson) }) }),
};

/** What is undefined is left out. */
function toJson(message: OutgoingMessage): object {
  const { body } = message;
  const json: Record<string, unknown> = { ...message };
  json.createTime = toIsoText(message.createTime);
  json.postTime = toIsoText(message.postTime);
  json.body = undefined;
  if (typeof body === "string") json.text = body;
  else if (body) json.data = toBase64(body);
  return json;
}
