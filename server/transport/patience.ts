import type { Socket } from "node:net";
import { minute, second } from "../base/clock.ts";
import { limits } from "../mailbox/limits.ts";

/** How long a server waits for a client. */
export interface Patience {
  /** For a new connection to send anything. */
  readonly greetingMs: number;
  /** For a call's request to arrive whole. */
  readonly requestMs: number;
  /** For a connection on which nothing moves either way, as when its client is gone or reads no more. */
  readonly silenceMs: number;
}

/** Enough for a full call at 50 kbit/s, and for the longest wait. */
export const defaultPatience: Patience = {
  greetingMs: 30 * second,
  requestMs: 30 * minute,
  silenceMs: limits.waitMs + minute,
};

/** Cuts the connections that have stalled, with one timer for all. Returns the function that stops it. */
export function cutStalled(sockets: ReadonlySet<Socket>, { greetingMs, silenceMs }: Patience): () => void {
  // A socket's own time-out would not see the traffic of HTTP/2, which bypasses it.
  const progress = new WeakMap<Socket, { bytes: number; at: number }>();
  const timer = setInterval(() => {
    const now = performance.now();
    for (const socket of sockets) {
      const [last, bytes] = [progress.get(socket), socket.bytesRead + socket.bytesWritten];
      if (last?.bytes !== bytes) progress.set(socket, { bytes, at: now });
      else if (now - last.at >= (socket.bytesRead === 0 ? greetingMs : silenceMs)) socket.destroy();
    }
  }, greetingMs / 3);
  return () => clearInterval(timer);
}
