import { type Logger, pino } from "pino";

export type Log = Logger;

/** JSON lines on standard error, which leaves standard output to what a command prints. */
export function createLog(level: string, destination: pino.DestinationStream = pino.destination(2)): Log {
  return pino({ level, serializers: { err: describe } }, destination);
}

/** Only these fields, because the driver's errors carry the documents that it was writing, bodies and all. */
function describe(err: unknown): object {
  const { name, message, stack, code } = Object(err);
  return { name, message, stack, code };
}
