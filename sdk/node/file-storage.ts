import { mkdir, open, readdir, readFile, realpath, rename, rm } from "node:fs/promises";
import { join, resolve } from "node:path";
import querystring from "node:querystring";
import { Batcher } from "../batcher.ts";
import type { DeviceStorage } from "../device/storage.ts";
import { randomId } from "../random-id.ts";
import { lockFolder } from "./folder-lock.ts";

const unfinished = /^\.messagebox-[\w-]+\.tmp$/;

/** Keeps a device in a folder, a file for each entry. One process at a time can have it open. */
export function fileStorage(folder: string): DeviceStorage {
  const root = resolve(folder);
  const pathOf = (key: string): string => join(root, querystring.escape(key));
  // A new name lasts only once its folder is synced. One sync serves all the writes that wait for it.
  const folderSyncs = new Batcher<void, void>({
    maxItems: Infinity,
    overflow: () => new Error("too many writes are under way"),
    run: () => syncFolder(root).then(() => []),
  });

  return {
    getItem: (key) =>
      readFile(pathOf(key), "utf8").catch((error: NodeJS.ErrnoException) =>
        error.code === "ENOENT" ? null : Promise.reject(error),
      ),

    async setItem(key, value) {
      const draft = join(root, `.messagebox-${randomId()}.tmp`);
      try {
        const file = await open(draft, "wx", 0o600);
        await file
          .writeFile(value)
          .then(() => file.datasync())
          .finally(() => file.close());
        await rename(draft, pathOf(key));
      } catch (error) {
        await rm(draft, { force: true });
        throw error;
      }
      await folderSyncs.add();
    },

    async removeItem(key) {
      await rm(pathOf(key), { force: true });
      await folderSyncs.add();
    },

    getAllKeys: async () => (await readdir(root)).map((name) => querystring.unescape(name)),

    async open() {
      await mkdir(root, { recursive: true, mode: 0o700 });
      const unlock = await lockFolder(await realpath(root));
      try {
        for (const name of await readdir(root)) if (unfinished.test(name)) await rm(join(root, name));
      } catch (error) {
        await unlock();
        throw error;
      }
      return { close: unlock };
    },
  };
}

async function syncFolder(path: string): Promise<void> {
  // Windows cannot open a folder, and journals a rename by itself.
  if (process.platform === "win32") return;
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}
