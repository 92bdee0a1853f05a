import { defineConfig } from "vitest/config";

export const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  expect: { poll: { timeout: 30_000, interval: 10 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    ...shared,
    // Not in `shared`, where each project's own would win over --maxWorkers.
    maxWorkers: 2,
    // They do not extend this config, or each would run the global set-up again.
    projects: [
      { test: { ...shared, name: "service", include: ["test/*.test.ts"] } },
      { test: { ...shared, name: "browser", include: ["test/browser/*.test.ts"] } },
      { test: { ...shared, name: "interop", include: ["test/interop/*.test.ts"] } },
      { test: { ...shared, name: "cluster", include: ["test/cluster/*.test.ts"] } },
      { test: { ...shared, name: "packages", include: ["test/packages/*.test.ts"] } },
    ],
  },
});
