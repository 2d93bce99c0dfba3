import type { Deployer } from "../../deploying/deployer.js";
import { around, widest } from "../../deploying/stakes.js";
import { type Application, addressOfListed, cascadingFinalizerOf, isLocal, listedBy } from "../application.js";
import { PROJECT } from "../projects.js";
import { stakesOf } from "../reach.js";
import { recipeOfSet, stakesOfSet, syncSet } from "./application-sets.js";
import { syncApplication } from "./application-sync.js";
import { recipeOf } from "./sources.js";

const TYPE = { apiVersion: "argoproj.io/v1alpha1", namespaced: true };
const SHARED = { home: "argocd", companions: [PROJECT] };

export const DEPLOYERS: Deployer[] = [
  {
    ...SHARED,
    kind: { ...TYPE, kind: "Application", plural: "applications" },
    recipeOf,
    sync: syncApplication,
    contentsOf: (app) => listedBy(app).map(addressOfListed),
    targetOf: ({ spec }: Application) => spec?.destination?.namespace,
    takesAlong: (app) => cascadingFinalizerOf(app) !== undefined,
    async stakesOf(app: Application, world) {
      // One that has deployed nothing yet takes over whatever its manifests name.
      const arrival = isLocal(app) && !app.status?.resources ? around(app.spec?.destination?.namespace) : {};
      return widest([await stakesOf(app, "apply or delete", world), arrival]);
    },
  },
  {
    ...SHARED,
    kind: { ...TYPE, kind: "ApplicationSet", plural: "applicationsets" },
    recipeOf: recipeOfSet,
    sync: syncSet,
    contentsOf: () => [],
    targetOf: () => undefined,
    takesAlong: () => true,
    stakesOf: stakesOfSet,
  },
];
