import { execFileSync } from "node:child_process";
import { chmod } from "node:fs/promises";
import { build } from "esbuild";
import manifest from "../package.json" with { type: "json" };

// Earlier chunks are left in place, since a running cluster may have yet to load one. Packing starts afresh.
await build({
  entryPoints: { stowage: "src/cli/main.ts", index: "src/index.ts" },
  outdir: "dist",
  chunkNames: "chunks/[name]-[hash]",
  bundle: true,
  splitting: true,
  platform: "node",
  format: "esm",
  target: "node20",
  // The store is native code, and the others are slow to load and rarely needed.
  external: ["classic-level", "@kubernetes/client-node", "pino"],
  define: { STOWAGE_VERSION: JSON.stringify(manifest.version) },
  banner: {
    js: '#!/usr/bin/env node\nimport { createRequire as requireFor } from "node:module"; const require = requireFor(import.meta.url);',
  },
  logLevel: "warning",
});
await chmod("dist/stowage.js", 0o755);
execFileSync("tsc", ["--declaration", "--emitDeclarationOnly", "--noCheck", "--outDir", "dist/types"], {
  stdio: "inherit",
});
