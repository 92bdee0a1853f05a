import { notifications } from "@mantine/notifications";
import type { Messagebox } from "@messagebox/sdk";
import { type UseMutationResult, useMutation } from "@tanstack/react-query";
import type { RefObject } from "react";
import { sentence } from "../format/words.ts";
import { useSession } from "../session/session.ts";

/** Resolves with what to tell the user, if anything. */
export type Change = (box: Messagebox) => Promise<string | undefined>;

/** Runs changes and reports how they went. While `form` is on screen, it shows a failure itself. */
export function useChange(
  form?: RefObject<HTMLFormElement | null>,
): UseMutationResult<string | undefined, Error, Change> {
  const { box } = useSession();
  return useMutation({
    mutationFn: (change: Change) => change(box),
    onSuccess(message) {
      if (message) notifications.show({ message, color: "teal", role: "status" });
    },
    onError({ message }) {
      if (!form?.current) notifications.show({ message: sentence(message), color: "red", autoClose: false });
    },
  });
}

/** For a change that needs no dialog. */
export function useQuickChange(): (change: Change) => void {
  return useChange().mutate;
}
