import { BUBBLEWRAP, HELM, KUBECTL, requirePrograms } from "../../../tools/programs.js";

const OPENTOFU = {
  name: "tofu",
  wanted: "OpenTofu 1.11",
  versionArguments: ["version"],
  version: /^OpenTofu v1\.11\./,
  conda: ["opentofu=1.11", "terraform-provider-kubernetes=3", "terraform-provider-helm=3"],
};
const HELMFILE = {
  name: "helmfile",
  wanted: "Helmfile",
  versionArguments: ["--version"],
  version: /^helmfile version v?1\./,
  conda: "helmfile",
};

requirePrograms([KUBECTL, HELM, BUBBLEWRAP, OPENTOFU, HELMFILE]);
