import { defineConfig } from "vitest/config";

export const shared = {
  testTimeout: 120_000,
  hookTimeout: 120_000,
  maxWorkers: 2,
  expect: { poll: { timeout: 30_000, interval: 10 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/support/global-setup.ts",
    ...shared,
    projects: [
      { extends: true, test: { name: "service", include: ["test/*.test.ts"] } },
      { extends: true, test: { name: "browser", include: ["test/browser/*.test.ts"] } },
      { extends: true, test: { name: "interop", include: ["test/interop/*.test.ts"] } },
      { extends: true, test: { name: "cluster", include: ["test/cluster/*.test.ts"] } },
    ],
  },
});
