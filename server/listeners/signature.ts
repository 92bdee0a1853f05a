import { createHmac, randomBytes } from "node:crypto";
import { hashOf } from "../mailbox/fingerprint.ts";

const secretPrefix = "whsec_";

export function newSecret(): string {
  return secretPrefix + randomBytes(32).toString("base64");
}

/** The headers of Standard Webhooks. The same messages get the same id on every try. */
export function signedHeaders(
  secrets: readonly string[],
  messageIds: readonly string[],
  body: Uint8Array,
): Record<string, string> {
  const id = `msg_${hashOf(...messageIds)}`;
  // The receiver compares it with the wall clock, whatever the database's says.
  const timestamp = String(Math.floor(Date.now() / 1000));
  const signatures = secrets.map((secret) => {
    const key = Buffer.from(secret.slice(secretPrefix.length), "base64");
    return `v1,${createHmac("sha256", key).update(`${id}.${timestamp}.`).update(body).digest("base64")}`;
  });
  return { "webhook-id": id, "webhook-timestamp": timestamp, "webhook-signature": signatures.join(" ") };
}
