import type { ComponentChildren, JSX } from "preact";
import { Icon } from "./icons.js";

export function Loading({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <div class="notice" role="status">
      <span class="spinner" />
      <p>{children}</p>
    </div>
  );
}

export function Notice({
  title,
  failed,
  children,
}: {
  title: string;
  failed?: boolean;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div class="notice" role={failed ? "alert" : "status"}>
      <Icon name={failed ? "bad" : "disk"} />
      <h2>{title}</h2>
      <p>{children}</p>
    </div>
  );
}

export function Banner({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <p class="banner" role="alert">
      <Icon name="bad" />
      <span>{children}</span>
    </p>
  );
}

export function Lines({ title, lines }: { title: string; lines: string[] }): JSX.Element | null {
  return lines.length === 0 ? null : (
    <section>
      <h3>{title}</h3>
      <ul class="lines">
        {lines.map((line) => (
          <li key={line}>{line}</li>
        ))}
      </ul>
    </section>
  );
}
