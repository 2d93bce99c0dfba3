const REMEMBERED_TEXTS = 512;
const REMEMBERED_CHARACTERS = 16 * 2 ** 20;
const BULKY_CHARACTERS = 16 * 2 ** 10;

let recent = new Map<object, string>();
let older = recent;
let [texts, characters] = [0, 0];
const bulks = new WeakMap<object, number>();

/**
 * The JSON of an object that never changes. Only recent results are kept: the disk, the writer and
 * the watchers all ask soon after a write, and keeping every text would double the store's memory.
 */
export function jsonOf(object: object): string {
  let json = recent.get(object) ?? older.get(object);
  if (json === undefined) {
    json = JSON.stringify(object);
    characters += json.length;
    if (++texts > REMEMBERED_TEXTS || characters > REMEMBERED_CHARACTERS)
      [older, recent, texts, characters] = [recent, new Map(), 1, json.length];
    recent.set(object, json);
    if (json.length > BULKY_CHARACTERS) bulks.set(object, json.length);
  }
  return json;
}

/** The length of an object's JSON if that has been seen to be long, or else 0. It serialises nothing. */
export function bulkOf(object: object | undefined): number {
  return (object && bulks.get(object)) ?? 0;
}
