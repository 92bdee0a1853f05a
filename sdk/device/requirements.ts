import { MessageboxError } from "../error.ts";

/** Throws an error that names each of these globals, such as `crypto.getRandomValues`, that is missing. */
export function requireFeatures(paths: readonly string[]): void {
  const missing = paths.filter(
    (path) => !path.split(".").reduce<unknown>((owner, name) => Object(owner)[name], globalThis),
  );
  if (missing.length > 0) {
    throw new MessageboxError("UNSUPPORTED", `Messagebox needs ${missing.join(", ")}; update or add a polyfill`);
  }
}
