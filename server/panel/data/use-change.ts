import { notifications } from "@mantine/notifications";
import type { Messagebox } from "@messagebox/sdk";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import { sentence } from "../format/words.ts";
import { useSession } from "../session/session.ts";

/** Resolves with what to tell the user, if anything. */
export type Change = (box: Messagebox) => Promise<string | undefined>;

/** Runs changes and reports their success. The caller shows a failure. */
export function useChange(): UseMutationResult<string | undefined, Error, Change> {
  const { box } = useSession();
  return useMutation({
    mutationFn: (change: Change) => change(box),
    onSuccess: (message) => void (message && notifications.show({ message, color: "teal", role: "status" })),
  });
}

/** For a change that needs no dialog. */
export function useQuickChange(): (change: Change) => void {
  const { mutateAsync } = useChange();
  return (change) =>
    void mutateAsync(change).catch((error: Error) =>
      notifications.show({ message: sentence(error.message), color: "red", autoClose: false }),
    );
}
