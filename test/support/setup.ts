import {
  ACTIONLINT,
  BUBBLEWRAP,
  FLUX,
  GETFATTR,
  GIT,
  HELM,
  JQ,
  KUBECTL,
  KUSTOMIZE,
  PROMETHEUS,
  PROMTOOL,
  RSYNC,
  requirePrograms,
  SETFATTR,
} from "../../tools/programs.js";

/** Runs once before the tests, whose workers inherit the PATH that it sets. */
export default function setup() {
  requirePrograms([
    KUBECTL,
    HELM,
    JQ,
    BUBBLEWRAP,
    PROMETHEUS,
    PROMTOOL,
    RSYNC,
    SETFATTR,
    GETFATTR,
    KUSTOMIZE,
    FLUX,
    GIT,
    ACTIONLINT,
  ]);
}
