import { KeyState } from "@messagebox/sdk";
import type { Change } from "../data/use-change.ts";
import { confirmChange } from "../forms/form-dialog.tsx";
import type { Action } from "../ui/action-menu.tsx";
import { showSecret } from "../ui/secret.tsx";

/** For an endpoint or an admin key. */
export function keyActions(
  { name, keyState }: { name: string; keyState: KeyState },
  change: (change: Change) => void,
): (Action | false)[] {
  return [
    { label: "Replace key", run: () => replace(name) },
    keyState === KeyState.ACTIVE && { label: "Disable key", run: () => disable(name) },
    keyState === KeyState.DISABLED && { label: "Enable key", run: () => change(enable(name)) },
    keyState !== KeyState.REVOKED && { label: "Revoke key", run: () => revoke(name), isDestructive: true },
  ];
}

export function showKey(name: string, key: string): undefined {
  showSecret(`The key of ${name}`, key);
}

function replace(name: string): void {
  const intro = "The old key stops working at once. You are shown the new one.";
  confirmChange({ title: `Replace the key of ${name}?`, intro, verb: "Replace" }, async (box) =>
    showKey(name, (await box.admin.rotateKey({ name })).key),
  );
}

function disable(name: string): void {
  const intro = "Its calls are refused, and its streams end, until you enable the key again.";
  confirmChange({ title: `Disable the key of ${name}?`, intro, verb: "Disable" }, async (box) => {
    await box.admin.disableKey({ name });
    return `Disabled the key of ${name}.`;
  });
}

function enable(name: string): Change {
  return async (box) => {
    await box.admin.enableKey({ name });
    return `Enabled the key of ${name}.`;
  };
}

function revoke(name: string): void {
  const intro = "The key ends for good, and the messages that it holds are released.";
  confirmChange({ title: `Revoke the key of ${name}?`, intro, verb: "Revoke" }, async (box) => {
    await box.admin.revokeKey({ name });
    return `Revoked the key of ${name}.`;
  });
}
