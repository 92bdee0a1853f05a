import { type Logger, pino } from "pino";

export type Log = Logger;

/** JSON lines on standard error, which leaves standard output to what a command prints. */
export function createLog(level: string): Log {
  return pino({ level }, pino.destination(2));
}
