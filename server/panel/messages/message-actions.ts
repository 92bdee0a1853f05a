import { MessageState } from "@messagebox/sdk";
import type { Change } from "../data/use-change.ts";
import { confirmChange } from "../forms/form-dialog.tsx";
import type { Action } from "../ui/action-menu.tsx";
import type { Found } from "./find-messages.ts";

const { DELAYED, READY, LEASED, DEAD, EXPIRED, ACKED } = MessageState;

/** What the message's state allows. */
export function messageActions(found: Found, change: (change: Change) => void): Action[] {
  const { state, bodyKept, message } = found;
  const canRedrive = [DEAD, EXPIRED, ACKED].includes(state) && bodyKept && !message.isRequest;
  return [
    canRedrive && { label: "Redrive", run: () => (state === ACKED ? confirmRepeat(found) : change(redrive(found))) },
    state === LEASED && { label: "Release", run: () => release(found) },
    [DELAYED, READY, LEASED, DEAD].includes(state) && {
      label: "Delete",
      run: () => remove(found),
      isDestructive: true,
    },
  ].filter((action) => action !== false);
}

/** By its state too, so that a message which was handled since it was shown is not handled again. */
function redrive({ message, state }: Found): Change {
  return async (box) => {
    const { redriven } = await box.mailbox.redrive({ filter: { ids: [message.id], states: [state] } });
    if (redriven === 0) throw new Error("the message has changed since it was shown, and was not redriven");
    return "The message is ready again.";
  };
}

function confirmRepeat(found: Found): void {
  const intro = "A reader has already handled it, and will get it again.";
  confirmChange({ title: "Redrive an acked message?", intro, verb: "Redrive" }, redrive(found));
}

function release({ message, ownerEndpoint }: Found): void {
  const intro = `${ownerEndpoint} may still be working on it. Another reader can then take it too.`;
  confirmChange({ title: "Release this message?", intro, verb: "Release" }, async (box) => {
    await box.mailbox.releaseMessages({ ids: [message.id], force: true });
    return "Released the message.";
  });
}

function remove({ message }: Found): void {
  const intro = "It is never delivered again, and its headers and body are gone. Its timeline stays.";
  confirmChange({ title: `Delete ${message.ref || "this message"}?`, intro, verb: "Delete" }, async (box) => {
    await box.mailbox.deleteMessages({ ids: [message.id], force: true });
    return "Deleted the message.";
  });
}
