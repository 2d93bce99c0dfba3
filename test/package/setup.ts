import { FISH, KUBECTL, requirePrograms, ZSH } from "../../tools/programs.js";

export default function setup() {
  requirePrograms([KUBECTL, ZSH, FISH]);
}
