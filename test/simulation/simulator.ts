/* The entry of the bundle that runs the simulation. */

export { kindOf, play } from "./run.js";
export { describe, scriptFor, scriptIn, shrink } from "./script.js";
