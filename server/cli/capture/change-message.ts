import { BSON, DBRef, type Document, Long, ObjectId } from "mongodb";
import type { PostOptions } from "../../../sdk/node.ts";
import { attempt } from "../../base/refusal.ts";
import { hashOf } from "../../mailbox/fingerprint.ts";
import { checkLimit, limits } from "../../mailbox/limits.ts";

export interface Shape {
  readonly changedFields?: boolean;
  readonly delay?: number;
  readonly groupBy: "all" | "collection" | "record";
}

export interface Change {
  /** The same whenever this change is read again. */
  readonly identity: string;
  readonly operation: "insert" | "update" | "replace" | "delete" | "export";
  readonly database: string;
  readonly collection: string;
  readonly id: unknown;
  /** The document, or an update's changed fields. */
  readonly content: Document;
}

export interface ChangeMessage {
  readonly body: string;
  readonly options: PostOptions;
}

export function toChangeMessage({ identity, content, ...change }: Change, shape: Shape): ChangeMessage {
  const { operation, database, collection } = change;
  const record = recordOf(`${database}.${collection}`, change.id);
  let body = attempt(() => checkSize(toJson({ ...change, ...content })));
  if (body instanceof Error) {
    console.error(`${JSON.stringify(record)} is reported without its content: ${body.message}`);
    body = toJson({ ...change, omitted: body.message });
  }
  const options = {
    key: `capture:${hashOf(identity)}`,
    type: operation === "delete" ? "record.deleted" : "record.saved",
    tags: [collection],
    ref: record,
    // Changed fields are right only if every one arrives, so no mailbox may coalesce them.
    record: shape.changedFields ? "" : record,
    group: { all: "", collection, record }[shape.groupBy],
    delay: shape.delay,
    requireRecipients: true,
  };
  return { body, options };
}

function checkSize(body: string): string {
  checkLimit("bytes in the change", Buffer.byteLength(body), "messageBytes");
  return body;
}

/** Extended JSON in its plain form, which by itself would round the integers that a double cannot hold. */
export function toJson(value: unknown): string {
  return BSON.EJSON.stringify(withExactLongs(value));
}

function withExactLongs(value: unknown): unknown {
  if (value instanceof Long && value._bsontype === "Long") return { $numberLong: value.toString() };
  if (value instanceof Date && Number.isNaN(value.getTime())) throw new Error("a date is beyond JavaScript's range");
  if (value instanceof DBRef) return withExactLongs(value.toJSON());
  if (Array.isArray(value)) return value.map(withExactLongs);
  if (!value || Object.getPrototypeOf(value) !== Object.prototype) return value;
  return Object.fromEntries(Object.entries(value).map(([field, each]) => [field, withExactLongs(each)]));
}

/** As people write the id, and never the same for two ids, which would then replace each other. */
function recordOf(namespace: string, id: unknown): string {
  const isPlain =
    typeof id === "string" && !/^[0-9a-f]{24}$/.test(id) && attempt(() => JSON.parse(id)) instanceof Error;
  const record = `${namespace}:${isPlain || id instanceof ObjectId ? id : toJson(id)}`;
  return Buffer.byteLength(record) <= limits.labelBytes ? record : hashOf(record);
}
