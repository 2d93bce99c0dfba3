// npm runs this when it packs, links or installs from git, but also after each install in a checkout. It builds only
// what would otherwise go without `dist/`. Plain JavaScript, as it may run before the dependencies are there.
import { execFileSync } from "node:child_process";
import { existsSync, lstatSync, mkdirSync, realpathSync, unlinkSync } from "node:fs";
import { join } from "node:path";

const { npm_command: command, npm_config_global_prefix: prefix = "", npm_package_name: name = "" } = process.env;
const isGitDependency = "_PACOTE_NO_PREPARE_" in process.env;

/**
 * For `npm install -g git+…`, npm prepares a temporary clone with a second install, which inherits -g and so replaces the
 * package's new folder with a link to that clone. This puts a folder back. Nothing was lost with the first one, because
 * npm unpacks a package that has `bundleDependencies` before any of its dependencies: that is why package.json has one.
 */
function undoGlobalLink() {
  const folder = join(prefix, "lib", "node_modules", name);
  const isLink = existsSync(folder) && lstatSync(folder).isSymbolicLink();
  if (!isLink || realpathSync(folder) !== realpathSync(".")) return;
  unlinkSync(folder);
  mkdirSync(folder);
}

if (isGitDependency) undoGlobalLink();

const isWanted = isGitDependency || ["pack", "publish", "link"].includes(command);
const isConvenient = command !== "ci" && existsSync("node_modules/esbuild");
if (!existsSync("dist") && (isWanted || isConvenient)) {
  const env = {
    ...process.env,
    npm_config_global: "false",
    npm_config_location: "project",
    npm_config_dry_run: "false",
  };
  // Standard output is kept for npm's own answer, such as the tarball's name.
  execFileSync("npm", ["run", "--silent", "setup"], { env, stdio: ["ignore", 2, 2] });
}
