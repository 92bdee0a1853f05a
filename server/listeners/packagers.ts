import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { asError, quote } from "../base/refusal.ts";
import { jsonPackager } from "./json-packager.ts";
import type { Packager } from "./packager.ts";
import { rawPackager } from "./raw-packager.ts";
import { xmlPackager } from "./xml-packager.ts";

export function withBuiltIns(added: readonly Packager[]): ReadonlyMap<string, Packager> {
  const byName = new Map<string, Packager>();
  for (const packager of [jsonPackager, xmlPackager, rawPackager, ...added]) {
    if (byName.has(packager.name)) throw new Error(`Two packagers are named ${quote(packager.name)}.`);
    byName.set(packager.name, packager);
  }
  return byName;
}

export async function loadPackager(file: string): Promise<Packager> {
  const { default: packager } = await import(pathToFileURL(resolve(file)).href).catch((cause: unknown) => {
    throw new Error(`Cannot load the packager ${file}: ${asError(cause).message}`, { cause });
  });
  const { name, pack, maxMessages = 1 } = packager ?? {};
  if (name && typeof name === "string" && typeof pack === "function" && maxMessages >= 1) return packager;
  throw new Error(`${file} must have a default export with a "name", a "pack" function, and no "maxMessages" below 1.`);
}
