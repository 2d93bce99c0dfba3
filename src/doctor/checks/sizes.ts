import { Claims, StatefulSets, Volumes } from "../../kube/kinds.js";
import type { KubeObject, Quantity } from "../../kube/objects.js";
import { bytesOf } from "../../kube/quantity.js";
import { step } from "../commands.js";
import type { Check, Diagnosis } from "../finding.js";
import { setsOf } from "../usage.js";
import { Called, called } from "../words.js";

const MEBIBYTE = 2n ** 20n;
const PEBIBYTE = 2n ** 50n;

function slipIn(size: Quantity): string | undefined {
  const bytes = bytesOf(size);
  if (/\dm$/.test(size) && bytes < MEBIBYTE)
    return `m means thousandths of a byte, so ${size.slice(0, -1)}Mi was probably meant`;
  if (bytes < 1_000_000n) return `that is ${bytes} bytes, so its unit is probably missing or wrong`;
  return bytes >= PEBIBYTE ? "that is a pebibyte or more, so its unit is probably wrong" : undefined;
}

export const sizes: Check = (survey) => {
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
        data: "None is in danger, but the disk is not of the size that was meant.",
        repair: [step("Correct the manifest. `stowage fix grow` enlarges bound claims; nothing shrinks one.")],
      },
    ];
  };
  return [
    ...survey
      .all(StatefulSets)
      .flatMap((set) =>
        (set.spec.volumeClaimTemplates ?? []).flatMap(({ spec }) => judge(set, spec.resources.requests.storage)),
      ),
    ...survey.all(Claims).flatMap((claim) =>
      judge(claim, claim.spec.resources.requests.storage).map((found) => {
        const [set] = setsOf(claim, survey);
        return set ? { ...found, root: called(set) } : found;
      }),
    ),
    ...survey
      .all(Volumes)
      .flatMap((volume) => (volume.spec.claimRef ? [] : judge(volume, volume.spec.capacity.storage))),
  ];
};
