const REMEMBERED = 4096;

let recent = new WeakMap<object, string>();
let older = recent;
let count = 0;

/**
 * The JSON of an object that never changes. Only recent results are kept: the disk, the writer and
 * the watchers all ask soon after a write, and keeping every text would double the store's memory.
 */
export function jsonOf(object: object): string {
  let json = recent.get(object) ?? older.get(object);
  if (json === undefined) {
    if (++count % REMEMBERED === 0) [older, recent] = [recent, new WeakMap()];
    json = JSON.stringify(object);
    recent.set(object, json);
  }
  return json;
}
