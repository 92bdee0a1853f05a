import { randomUUID } from "node:crypto";

/** 16 random hex digits. Taken from a UUID, because Node buffers the entropy for those. */
export function randomId(): string {
  const uuid = randomUUID();
  return uuid.slice(0, 8) + uuid.slice(-8);
}
