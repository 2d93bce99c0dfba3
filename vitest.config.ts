import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["src/**/*.test.ts", "test/*.test.ts"],
    globalSetup: "test/support/setup.ts",
    // Most of the time goes on waiting for other processes.
    maxWorkers: "100%",
    maxConcurrency: 5,
    testTimeout: 120_000,
    hookTimeout: 120_000,
  },
});
