import { hash, randomBytes } from "node:crypto";
import { invalid } from "../base/refusal.ts";

export function newKey(): string {
  return `mbx_${randomBytes(32).toString("base64url")}`;
}

/** Keys are random and long, so a fast hash without salt is as safe as a slow one. */
export function hashKey(key: string): string {
  return hash("sha256", key, "base64url");
}

/** For a key that an endpoint has made itself. Its length is all that can be checked of its strength. */
export function checkKey(key: string): string {
  if (!/^[\w-]{32,256}$/.test(key)) throw invalid("key must be 32 to 256 random letters, digits, - and _");
  return key;
}
