import { DriverError } from "../../kube/driver.js";
import type { StringMap } from "../../kube/objects.js";
import type { Access } from "./access.js";
import type { Backend } from "./backend.js";
import type { ClusterConfig } from "./config.js";
import { type Place, placeOf } from "./place.js";

export interface Location {
  cluster: ClusterConfig;
  clusterID: string;
  place: Place | undefined;
  /** The volume's attributes, over the config file's defaults. */
  parameters: StringMap;
}

export function isStatic(attributes: StringMap | undefined): boolean {
  return attributes?.staticVolume?.toLowerCase() === "true";
}

export function noSuch(what: string, id: string): DriverError {
  return new DriverError("NotFound", `${what} ${id} does not exist`);
}

/** Finds a provisioned volume by its ID, and a static one by its attributes. */
export async function locate(
  backend: Backend,
  access: Access,
  volumeId: string,
  attributes?: StringMap,
): Promise<Location> {
  const own = placeOf("volume", volumeId);
  if (!own && !isStatic(attributes)) {
    throw new DriverError(
      "NotFound",
      `volume ${volumeId} was not made by this driver, and lacks the attribute staticVolume: "true"`,
    );
  }
  const cluster = await access.cluster(own?.clusterID ?? attributes?.clusterID);
  const { clusterID, defaultParameters } = cluster;
  const parameters = { ...defaultParameters, ...attributes };
  return { cluster, clusterID, parameters, place: own ?? backend.staticPlace(clusterID, volumeId, parameters) };
}
