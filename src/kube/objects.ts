export type * from "./objects/cluster.js";
export type * from "./objects/meta.js";
export type * from "./objects/network.js";
export type * from "./objects/pods.js";
export type * from "./objects/snapshots.js";
export type * from "./objects/storage.js";
export type * from "./objects/workloads.js";
