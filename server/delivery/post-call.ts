import type { Caller } from "../directory/account.ts";
import { hashOf } from "../mailbox/fingerprint.ts";
import type { CallOrder } from "./call-order.ts";
import type { Checked } from "./check-post.ts";
import type { Posted } from "./draft.ts";
import type { Engine } from "./parts.ts";

/** One Post call, while its messages are being stored. */
export interface PostCall {
  readonly engine: Engine;
  readonly caller: Caller;
  readonly batchKey: string;
  readonly order: CallOrder;
  /** By position. */
  readonly results: (Posted | Error)[];
}

export function keyHashOf({ caller, batchKey }: PostCall, { key, position }: Checked): string | undefined {
  if (key) return hashOf(caller.identity._id, key);
  return batchKey ? hashOf(caller.identity._id, batchKey, position) : undefined;
}
