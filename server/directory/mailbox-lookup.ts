import type { Topic } from "./account.ts";
import type { Directory } from "./directory.ts";

/** Finds nothing outside the account, which is what keeps ids and receipts within it. */
export async function findMailbox(
  { cache }: Directory,
  accountId: string,
  mailboxId: string,
): Promise<Topic | undefined> {
  const account = await cache.account(accountId);
  return account && cache.find(() => account.topicById(mailboxId));
}
