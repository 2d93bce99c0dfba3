import { Command } from "commander";
import { messageOf } from "../kube/errors.js";
import { printableLines } from "../kube/printable.js";
import * as clock from "./clock.js";
import * as completion from "./completion.js";
import * as controllers from "./controllers.js";
import * as csi from "./csi.js";
import * as describe from "./describe.js";
import * as doctor from "./doctor.js";
import * as explain from "./explain.js";
import * as exporting from "./export.js";
import * as fault from "./fault.js";
import * as fence from "./fence.js";
import * as fix from "./fix.js";
import * as guard from "./guard.js";
import * as inventory from "./inventory.js";
import * as metrics from "./metrics.js";
import * as node from "./node.js";
import * as plan from "./plan.js";
import * as run from "./run.js";
import * as trash from "./trash.js";
import * as tree from "./tree.js";
import * as ui from "./ui.js";
import * as up from "./up.js";
import * as volume from "./volume.js";

/** The build puts the package's version here. */
declare const STOWAGE_VERSION: string;

const program = new Command("stowage")
  .description("Kubernetes' storage lifecycle as one engine")
  .version(STOWAGE_VERSION)
  .enablePositionalOptions()
  .showHelpAfterError("(add --help to see what it takes)");

for (const command of [
  up,
  run,
  volume,
  node,
  clock,
  fault,
  plan,
  exporting,
  describe,
  doctor,
  explain,
  tree,
  inventory,
  ui,
  fix,
  trash,
  guard,
  metrics,
  controllers,
  csi,
  fence,
  completion,
])
  command.register(program);

program.parseAsync().catch((error) => {
  console.error(process.env.STOWAGE_DEBUG ? error : `stowage: ${printableLines(messageOf(error))}`);
  process.exitCode = 1;
});
