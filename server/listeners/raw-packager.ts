import { fieldsOf, type Packager } from "./packager.ts";

const mediaType = /^[\w.+-]+\/[\w.+-]+( *; *[\w-]+=([\w.+-]+|"[\w .+=/:-]*"))*$/;

/** One message a request. Its fields travel in HTTP headers, percent-encoded so that they stay text. */
export const rawPackager: Packager = {
  name: "raw",
  maxMessages: 1,
  pack([message]) {
    const { tags, headers, body } = message;
    const fields = fieldsOf(message).map(([name, value]): [string, string] => [name, encodeURIComponent(value)]);
    if (tags.length > 0) fields.push(["tags", tags.map(encodeURIComponent).join(",")]);
    if (Object.keys(headers).length > 0) fields.push(["headers", String(new URLSearchParams(headers))]);
    const given = Object.entries(headers).find(([name]) => name.toLowerCase() === "content-type")?.[1] ?? "";
    const byDefault = typeof body === "string" ? "text/plain; charset=utf-8" : "application/octet-stream";
    return {
      contentType: given.length <= 256 && mediaType.test(given) ? given : byDefault,
      body: body ?? "",
      headers: Object.fromEntries(fields.map(([name, value]) => [headerOf(name), value])),
    };
  },
};

function headerOf(field: string): string {
  return `messagebox-${field.replace(/[A-Z]/g, "-$&").toLowerCase()}`;
}
