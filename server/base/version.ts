import { createRequire } from "node:module";

export const { version } = createRequire(import.meta.url)("messagebox/package.json") as {
  version: string;
};
