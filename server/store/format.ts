import { setTimeout } from "node:timers/promises";
import { second } from "../base/clock.ts";
import { randomId } from "../base/random-id.ts";
import { type Database, queryLimit } from "./database.ts";

/** Turns one format into the next. It must be safe to repeat, since its server may die midway. */
export type Migration = (database: Database) => Promise<void>;

/** The first turns format 1 into format 2. */
export const migrations: readonly Migration[] = [];

const lockMs = 30 * second;
const pollMs = 250;
export const checkFormatEveryMs = 5 * second;
/** For running servers to notice the migration, and for their writes under way to end. */
const quietMs = checkFormatEveryMs + 20 * second;

/**
 * Brings the database to this server's format. Of several servers that start together one migrates, and
 * the others wait, or take over once its lock has run out.
 */
export async function migrate(database: Database, steps = migrations, waitMs = quietMs): Promise<void> {
  const { meta } = database;
  const holder = randomId();
  await meta.updateOne(
    { _id: "format" },
    { $setOnInsert: { version: steps.length + 1 } },
    { upsert: true, ...queryLimit },
  );
  const lock = (version: number) => {
    const isFree = { $or: [{ "lock.holder": holder }, { $expr: { $lt: ["$lock.until", "$$NOW"] } }] };
    const $set = {
      lock: { holder: { $literal: holder }, until: { $add: ["$$NOW", lockMs] } },
      migratingTo: version + 1,
    };
    return meta.updateOne({ _id: "format", version, ...isFree }, [{ $set }], queryLimit);
  };

  for (;;) {
    const version = await checkFormat(database, steps);
    const step = steps[version - 1];
    if (!step) return;
    if ((await lock(version)).matchedCount === 0) {
      await setTimeout(pollMs);
      continue;
    }
    // A renewal that fails costs at worst a second run of the step.
    const renewing = setInterval(() => lock(version).catch(() => {}), lockMs / 6);
    await setTimeout(waitMs)
      .then(() => step(database))
      .finally(() => clearInterval(renewing));
    const done = { $set: { version: version + 1 }, $unset: { lock: true, migratingTo: true } } as const;
    await meta.updateOne({ _id: "format", version }, done, queryLimit);
  }
}

export class NewerFormat extends Error {}

/** Returns the database's format, unless it is or is becoming one that this server does not know. */
export async function checkFormat({ meta }: Database, steps = migrations): Promise<number> {
  const { version = 1, migratingTo = version } = (await meta.findOne({ _id: "format" }, queryLimit)) ?? {};
  const known = steps.length + 1;
  if (migratingTo <= known) return version;
  throw new NewerFormat(
    `The database has format ${migratingTo}, and this server reads up to ${known}. Upgrade Messagebox.`,
  );
}
