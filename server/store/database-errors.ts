import { MongoError, MongoServerError } from "mongodb";

export const duplicateKeyCode = 11000;

/** Whether a unique index that includes `field` refused the write. */
export function isDuplicate(error: unknown, field: string): boolean {
  return error instanceof MongoServerError && error.code === duplicateKeyCode && field in error.keyPattern;
}

export function isDatabaseError(error: unknown): boolean {
  return error instanceof MongoError;
}
