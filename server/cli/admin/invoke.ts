import {
  type DescField,
  type DescMessage,
  type DescMethodUnary,
  fromJson,
  type JsonObject,
  type Message,
  toJson,
} from "@bufbuild/protobuf";
import { AdminService, MailboxService, type Messagebox, paginate } from "../../../sdk/node.ts";
import { limits } from "../../mailbox/limits.ts";

/** Makes a call of the SDK's `admin`, `mailbox` or `endpoint`, in protobuf's JSON with every count and list present. */
export async function invoke(box: Messagebox, method: DescMethodUnary, request: JsonObject): Promise<JsonObject> {
  const client =
    method.parent === AdminService ? box.admin : method.parent === MailboxService ? box.mailbox : box.endpoint;
  const call = Reflect.get(client, method.localName) as (request: Message) => Promise<Message>;
  return toJson(method.output, await call(fromJson(method.input, request)), { alwaysEmitImplicit: true }) as JsonObject;
}

/** Yields every page of a call that has pages, and else its one reply. */
export async function* pagesOf(
  box: Messagebox,
  method: DescMethodUnary,
  request: JsonObject,
): AsyncGenerator<JsonObject> {
  if (!method.input.field.pageToken) return yield await invoke(box, method, request);
  const list = (page: JsonObject) => invoke(box, method, page) as Promise<JsonObject & { nextPageToken: string }>;
  for await (const { nextPageToken, ...page } of paginate(list, { pageSize: limits.batchItems, ...request }))
    yield page;
}

/** The field of a reply that holds its entries. */
export function entriesFieldOf({ output, name }: DescMethodUnary): DescField & { message: DescMessage } {
  const field = output.fields.find(({ fieldKind }) => fieldKind === "list");
  if (!field?.message) throw new Error(`${name} gives no list`);
  return field;
}

export function entriesIn(method: DescMethodUnary, reply: JsonObject): JsonObject[] {
  return reply[entriesFieldOf(method).jsonName] as JsonObject[];
}

export async function* listEntries(
  box: Messagebox,
  method: DescMethodUnary,
  request: JsonObject = {},
): AsyncGenerator<JsonObject> {
  for await (const page of pagesOf(box, method, request)) yield* entriesIn(method, page);
}
