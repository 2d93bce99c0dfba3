/** The controllers that run on both sides: Stowage's name for each, and kube-controller-manager's. */
export const CONTROLLERS = {
  "persistentvolume-controller": "persistentvolume-binder-controller",
  "pvc-protection-controller": "persistentvolumeclaim-protection-controller",
  "pv-protection-controller": "persistentvolume-protection-controller",
  "statefulset-controller": "statefulset-controller",
  "garbage-collector-controller": "garbage-collector-controller",
  "namespace-controller": "namespace-controller",
  ephemeral_volume: "ephemeral-volume-controller",
};
