/** The feature gates that can be changed, with their defaults in Kubernetes 1.34. */
export const DEFAULT_FEATURE_GATES = { CrossNamespaceVolumeDataSource: false };

export type FeatureGates = typeof DEFAULT_FEATURE_GATES;
