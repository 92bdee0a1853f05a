import type { Db } from "mongodb";
import type { Shape } from "./change-message.ts";
import type { CheckpointFile } from "./checkpoint.ts";
import type { Sink } from "./sink.ts";

export interface Capture {
  readonly source: Db;
  readonly collections: readonly string[];
  readonly shape: Shape;
  readonly initial: boolean;
  readonly checkpoints: CheckpointFile;
  readonly sink: Sink;
  readonly signal: AbortSignal;
}
