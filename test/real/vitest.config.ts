import { defineConfig } from "vitest/config";

// These tests need the lab around them: run them with `npm run test:real` or `npm run test:fencing`.
export default defineConfig({
  test: {
    root: import.meta.dirname,
    include: ["**/*.test.ts"],
    fileParallelism: false,
    reporters: "verbose",
    testTimeout: 900_000,
    hookTimeout: 420_000,
  },
});
