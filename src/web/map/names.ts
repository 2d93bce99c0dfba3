import type { Card, CardType } from "../shapes.js";

const NOUNS: Partial<Record<CardType, string>> = {
  claim: "Claim",
  volume: "Volume",
  snapshot: "Snapshot",
  content: "Snapshot content",
  attachment: "Attachment",
};

export function idFor({ kind, namespace, name }: { kind: string; namespace?: string; name: string }): string {
  return namespace ? `${kind}/${namespace}/${name}` : `${kind}/${name}`;
}

export function diskCardId(diskId: string): string {
  return `Disk/${diskId}`;
}

export function zoneId(zone: string): string {
  return `Zone/${zone}`;
}

export function nounOf({ type, kind }: Card): string {
  return NOUNS[type] ?? kind;
}

/** Cuts generated names down to as much as tells them apart. */
export function shortened(text: string): string {
  return text.replace(/\b([0-9a-f]{8})(?:(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{24,})\b/g, "$1…");
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Whether the text holds every word of a search. */
export function hasWords(text: string, search: string): boolean {
  const lower = text.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lower.includes(word));
}
