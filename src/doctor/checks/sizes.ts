import { Claims, StatefulSets, Volumes } from "../../kube/kinds.js";
import type { KubeObject, Quantity } from "../../kube/objects.js";
import { bytesOf } from "../../kube/quantity.js";
import { setsOf } from "../../verdict/standing/relations.js";
import { inWords, safetyBehind } from "../../verdict/standing/safety.js";
import { Called, called } from "../../verdict/standing/words.js";
import type { Check, Diagnosis } from "../finding.js";
import { step } from "../steps.js";

const MEBIBYTE = 2n ** 20n;
const PEBIBYTE = 2n ** 50n;

function slipIn(size: Quantity): string | undefined {
  const bytes = bytesOf(size);
  if (/\dm$/.test(size) && bytes < MEBIBYTE)
    return `m means thousandths of a byte, so ${size.slice(0, -1)}Mi was probably meant`;
  if (bytes < 1_000_000n) return `that is ${bytes} bytes, so its unit is probably missing or wrong`;
  return bytes >= PEBIBYTE ? "that is a pebibyte or more, so its unit is probably wrong" : undefined;
}

export const sizes: Check = (inventory) => {
  const slips = new Map<Quantity, string | undefined>();
  const judge = (object: KubeObject, size: Quantity): Diagnosis[] => {
    if (!slips.has(size)) slips.set(size, slipIn(size));
    const slip = slips.get(size);
    if (!slip) return [];
    return [
      {
        code: "implausible-size",
        severity: "info",
        object,
        cause: `${Called(object)} has the size ${size}: ${slip}.`,
        evidence: [],
        data: `${inWords(safetyBehind(object, inventory))} The disk is not of the size that was meant.`,
        repair: [
          step(
            "Correct the manifest. `stowage fix grow` enlarges bound claims, and `stowage fix move --size` shrinks them.",
          ),
        ],
      },
    ];
  };
  return [
    ...inventory.view
      .all(StatefulSets)
      .flatMap((set) =>
        (set.spec.volumeClaimTemplates ?? []).flatMap(({ spec }) => judge(set, spec.resources.requests.storage)),
      ),
    ...inventory.view.all(Claims).flatMap((claim) =>
      judge(claim, claim.spec.resources.requests.storage).map((found) => {
        const [set] = setsOf(claim, inventory);
        return set ? { ...found, root: called(set) } : found;
      }),
    ),
    ...inventory.view
      .all(Volumes)
      .flatMap((volume) => (volume.spec.claimRef ? [] : judge(volume, volume.spec.capacity.storage))),
  ];
};
