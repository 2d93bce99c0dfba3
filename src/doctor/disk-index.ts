import { Volumes } from "../kube/kinds.js";
import { diskIdOf } from "../rules/disk-identity.js";
import { indexOf } from "../runtime/view.js";

export const volumesByDisk = indexOf(Volumes, (volume) => [diskIdOf(volume)]);
