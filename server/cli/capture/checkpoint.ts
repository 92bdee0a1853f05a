import { mkdir, readFile } from "node:fs/promises";
import { dirname } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { BSON } from "mongodb";
import writeFileAtomic from "write-file-atomic";
import { attempt } from "../../base/refusal.ts";

/** What a checkpoint belongs to. Another job that went on from it would skip changes. */
export interface Job {
  readonly database: string;
  readonly collections: readonly string[];
  /** A topic, or empty to publish. */
  readonly destination: string;
}

export interface ExportProgress {
  /** Part of each key, so that a repeat of this export is known and a new one is not. */
  readonly id: string;
  /** The collections that are left. */
  readonly collections: readonly string[];
  /** The last document of the first of them that has been posted. */
  readonly after?: { readonly _id: unknown };
}

/** Everything up to here has been posted. */
export interface Checkpoint {
  readonly resumeToken?: unknown;
  readonly export?: ExportProgress;
}

export class CheckpointFile {
  readonly path: string;
  readonly #job: Job;
  #current: Checkpoint;

  private constructor(path: string, job: Job, current: Checkpoint) {
    this.path = path;
    this.#job = job;
    this.#current = current;
  }

  static async open(path: string, job: Job): Promise<CheckpointFile> {
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    const text = await readFile(path, "utf8").catch((error: NodeJS.ErrnoException) =>
      error.code === "ENOENT" ? undefined : Promise.reject(error),
    );
    if (text === undefined) return new CheckpointFile(path, job, {});
    const saved = attempt(() => BSON.EJSON.parse(text, { relaxed: false }));
    if (!saved?.checkpoint?.resumeToken) {
      throw new Error(`${path} is not a state file of capture. Restore it, or remove it and run with --initial.`);
    }
    if (!isDeepStrictEqual(saved.job, job)) {
      throw new Error(
        `${path} belongs to another capture, ${JSON.stringify(saved.job)}. Give this one its own --state.`,
      );
    }
    return new CheckpointFile(path, job, saved.checkpoint);
  }

  get current(): Checkpoint {
    return this.#current;
  }

  async save(change: Checkpoint): Promise<void> {
    const checkpoint = { ...this.#current, ...change };
    const text = BSON.EJSON.stringify({ job: this.#job, checkpoint }, undefined, 2, { relaxed: false });
    await writeFileAtomic(this.path, `${text}\n`, { mode: 0o600 });
    this.#current = checkpoint;
  }
}
