import { escapeUTF8 } from "entities";
import { fieldsOf, type OutgoingMessage, type Packager, toBase64 } from "./packager.ts";

/** XML 1.0 cannot hold these, even as references. */
const forbidden = /[^\t\n\r\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/u;

/** Users' text goes only into elements, never into a name or an attribute. */
export const xmlPackager: Packager = {
  name: "xml",
  pack: (messages) => ({
    contentType: "application/xml; charset=utf-8",
    body: `<?xml version="1.0" encoding="UTF-8"?>\n<messages>\n${messages.map(toXml).join("")}</messages>\n`,
  }),
};

function toXml(message: OutgoingMessage): string {
  const { tags, headers, body } = message;
  const parts = [
    ...fieldsOf(message).map(([name, value]) => element(name, value)),
    ...tags.map((tag) => element("tag", tag)),
    ...Object.entries(headers).map(
      ([name, value]) => `<header>${element("name", name)}${element("value", value)}</header>`,
    ),
    body === null ? "" : element(typeof body === "string" ? "text" : "data", body),
  ];
  return `<message>${parts.join("")}</message>\n`;
}

function element(name: string, value: string | Uint8Array): string {
  if (typeof value === "string" && !forbidden.test(value)) {
    // A parser would turn a plain carriage return into a line feed.
    return `<${name}>${escapeUTF8(value).replaceAll("\r", "&#13;")}</${name}>`;
  }
  return `<${name} encoding="base64">${toBase64(Buffer.from(value))}</${name}>`;
}
