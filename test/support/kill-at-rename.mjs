import files from "node:fs/promises";
import { syncBuiltinESMExports } from "node:module";

// Loaded with --import. A journal moves on by a rename, so dying just before one leaves a step taken and not recorded.
const { rename } = files;
let left = Number(process.env.KILL_AT_RENAME);
files.rename = (...words) => {
  if (--left === 0) process.kill(process.pid, "SIGKILL");
  return rename(...words);
};
syncBuiltinESMExports();
