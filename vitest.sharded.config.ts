import { defineConfig } from "vitest/config";
import { shared } from "./vitest.config.ts";

/** The behaviour tests through mongos. Left out are those that start or profile a mongod of their own. */
export default defineConfig({
  test: {
    ...shared,
    maxWorkers: 2,
    globalSetup: "test/support/sharded-setup.ts",
    include: ["test/*.test.ts"],
    exclude: ["test/{claim-cost,cli,crash,fleet,readme}.test.ts"],
  },
});
