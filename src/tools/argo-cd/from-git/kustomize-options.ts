import { fieldOf } from "../../../kube/json.js";
import { type Kustomization, listAt } from "../../deploying/kustomize.js";

export interface KustomizeOptions {
  namePrefix?: string;
  nameSuffix?: string;
  namespace?: string;
  images?: string[];
  replicas?: { name?: string; count?: number | string }[];
  commonLabels?: Record<string, string>;
  labelWithoutSelector?: boolean;
  labelIncludeTemplates?: boolean;
  commonAnnotations?: Record<string, string>;
  commonAnnotationsEnvsubst?: boolean;
  patches?: object[];
  components?: string[];
  ignoreMissingComponents?: boolean;
}

/** Reads OLD=NEW:TAG@DIGEST, of which any part but one name may be missing. */
function imageOf(text: string): { name?: string } {
  const [, old, name, newTag, digest] = /^(?:([^=]*)=)?(.*?)(?::([^:/@]+))?(?:@(.*))?$/.exec(text) ?? [];
  return { name: old ?? name, ...{ newName: old && name, newTag, digest } };
}

function replacing(list: unknown[], entries: { name?: string }[]): unknown[] {
  return [...list.filter((old) => !entries.some(({ name }) => name === fieldOf(old, "name"))), ...entries];
}

/** What an Application's `kustomize` settings make of a kustomization. */
export function editedBy(
  options: KustomizeOptions,
  expand: (text: string) => string,
  exists: (component: string) => boolean,
): (content: Kustomization) => Kustomization {
  const { namePrefix, nameSuffix, namespace, images = [], replicas = [], patches = [], components = [] } = options;
  const expanded = (marks: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(marks).map(([key, value]) => [key, expand(value)]));
  const labels = options.commonLabels && {
    pairs: expanded(options.commonLabels),
    includeSelectors: !options.labelWithoutSelector,
    includeTemplates: options.labelIncludeTemplates,
  };
  const annotations = options.commonAnnotationsEnvsubst
    ? expanded(options.commonAnnotations)
    : options.commonAnnotations;
  const present = components.filter((component) => !options.ignoreMissingComponents || exists(component));
  return (content) => ({
    ...content,
    ...(namePrefix && { namePrefix }),
    ...(nameSuffix && { nameSuffix }),
    ...(namespace && { namespace }),
    images: replacing(listAt(content, "images"), images.map(expand).map(imageOf)),
    replicas: replacing(
      listAt(content, "replicas"),
      replicas.map(({ name, count }) => ({ name, count: Number(count) })),
    ),
    labels: [...listAt(content, "labels"), ...(labels ? [labels] : [])],
    commonAnnotations: { ...(content.commonAnnotations as object), ...annotations },
    patches: [...listAt(content, "patches"), ...patches],
    components: [...new Set([...listAt(content, "components"), ...present])],
  });
}
