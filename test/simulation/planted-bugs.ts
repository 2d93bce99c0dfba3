export interface PlantedBug { file: string; right: string; wrong: string }
export const PLANTED_BUGS: Record<string, PlantedBug> = {};
