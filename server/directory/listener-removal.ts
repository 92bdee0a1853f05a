import { deleteRow, findRows } from "../store/directory-queries.ts";
import type { ListenerRecord } from "../store/listener-record.ts";
import type { Directory } from "./directory.ts";
import { subjectOf } from "./records.ts";

export function removeListener(directory: Directory, listener: ListenerRecord): Promise<void> {
  return directory.change(subjectOf("listener", listener), () => deleteRow(directory.database.listeners, listener._id));
}

export async function deleteListenerOf(directory: Directory, mailboxId: string): Promise<void> {
  const [listener] = await findRows(directory.database.listeners, { mailboxId });
  if (listener) await removeListener(directory, listener);
}
