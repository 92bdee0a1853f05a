import { hash, randomBytes } from "node:crypto";

export function newKey(): string {
  return `mbx_${randomBytes(32).toString("base64url")}`;
}

/** Keys are random and long, so a fast hash without salt is as safe as a slow one. */
export function hashKey(key: string): string {
  return hash("sha256", key, "base64url");
}
