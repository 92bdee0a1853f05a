import { join } from "node:path";
import which from "which";
import { asError } from "../../base/refusal.ts";
import { cacheDir, installFromCondaForge } from "../conda.ts";

/** The path of a `mongod`: the one on PATH, or else conda-forge's, or else MongoDB's own download. */
export async function findMongod(): Promise<string> {
  try {
    return (await which("mongod", { nothrow: true })) ?? (await fromCondaForge()) ?? (await download());
  } catch (cause) {
    throw new Error(
      `Cannot obtain MongoDB: ${asError(cause).message}\n` +
        "Put mongod 8.0 or later on PATH, or set MESSAGEBOX_MONGODB_URI (from code, mongodbUri) to a replica set.",
      { cause },
    );
  }
}

async function fromCondaForge(): Promise<string | undefined> {
  const programs = await installFromCondaForge("mongodb", ">=8,<9");
  return programs && which("mongod", { path: programs });
}

/** Of the version that the library is kept up to date with. */
async function download(): Promise<string> {
  const { MongoBinary } = await import("mongodb-memory-server-core");
  return MongoBinary.getPath({ downloadDir: join(cacheDir, "mongodb") });
}
