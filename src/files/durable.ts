import { open, rename, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

/** Makes the names in a folder survive a power loss. */
export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, "r");
  try {
    await folder.sync();
  } finally {
    await folder.close();
  }
}

/** Replaces a private file in one step: a reader, or a crash, finds the old text or the new. */
export async function replaceFile(path: string, text: string, { durable = true } = {}): Promise<void> {
  const draft = `${path}.${process.pid}.draft`;
  await writeFile(draft, text, { mode: 0o600, flush: durable });
  await rename(draft, path);
  if (durable) await syncFolder(dirname(path));
}
