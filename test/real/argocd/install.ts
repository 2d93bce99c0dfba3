import {
  ARGO_CD,
  BUBBLEWRAP,
  GIT,
  HELM,
  IP,
  KUBECTL,
  KUSTOMIZE,
  REDIS,
  requirePrograms,
} from "../../../tools/programs.js";

requirePrograms([KUBECTL, ARGO_CD, REDIS, GIT, IP, HELM, KUSTOMIZE, BUBBLEWRAP]);
