import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    // Those in slow/ take minutes, and need Firefox and a real control plane.
    include: [process.env.PAGE === "all" ? "test/page/**/*.test.ts" : "test/page/*.test.ts"],
    globalSetup: "test/page/setup.ts",
    maxWorkers: 2,
    testTimeout: 240_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 90_000 } },
  },
});
