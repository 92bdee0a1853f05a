import { Refusal } from "../base/refusal.ts";
import { isDuplicate } from "../store/database-errors.ts";
import type { IdentityRecord } from "../store/directory-records.ts";
import { checkAdmin } from "./access.ts";
import type { Caller } from "./account.ts";
import type { Directory } from "./directory.ts";
import { getIdentity, getOther, patchIdentity } from "./identities.ts";
import { checkKey, hashKey, newKey } from "./keys.ts";

const keyChanges = {
  disable: { disabled: true },
  enable: { disabled: undefined },
  revoke: { keyHash: undefined },
} as const;

export async function changeKey(
  directory: Directory,
  caller: Caller,
  name: string,
  change: keyof typeof keyChanges,
): Promise<void> {
  await patchIdentity(directory, await getOther(directory, caller, "endpoint or admin key", name), keyChanges[change]);
}

export async function rotateKey(directory: Directory, caller: Caller, name: string): Promise<string> {
  const identity = await getIdentity(directory, caller, "endpoint or admin key", name);
  await checkMayBecome(directory, caller, identity);
  const key = newKey();
  await patchIdentity(directory, identity, { keyHash: hashKey(key) });
  return key;
}

/** It takes only while the calling key is in force, so that a rotation cannot undo a revocation. */
export async function rotateOwnKey(directory: Directory, { identity }: Caller, key: string): Promise<void> {
  const patch = { keyHash: hashKey(checkKey(key)) };
  await patchIdentity(directory, identity, patch, { keyHash: identity.keyHash }).catch((error: unknown) => {
    const isRevoked = error instanceof Refusal && error.reason === "NOT_FOUND";
    throw isRevoked ? new Refusal("UNAUTHENTICATED", "the key was replaced or revoked") : asKeyInUse(error);
  });
}

/** Whoever gives an identity a key can use its grants, and so must be someone who could give them. */
export async function checkMayBecome(
  { cache }: Directory,
  caller: Caller,
  { grants = [], site }: IdentityRecord,
): Promise<void> {
  await cache.catchUp();
  for (const { topicId } of grants) checkAdmin(caller.identity, caller.account.topicById(topicId)?.site ?? site);
}

export function asKeyInUse(error: unknown): unknown {
  return isDuplicate(error, "keyHash") ? keyInUse() : error;
}

export function keyInUse(): Refusal {
  return new Refusal("ALREADY_EXISTS", "this key is in use; make a new one");
}
