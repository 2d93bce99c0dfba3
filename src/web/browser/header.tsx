import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "./icons.js";

const TOLD_FOR_MS = 2000;

function switchTheme(): void {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

export function CopyLink(): JSX.Element {
  const [outcome, setOutcome] = useState<string>();
  const copy = async (): Promise<void> => {
    setOutcome(
      await navigator.clipboard.writeText(location.href).then(
        () => "Copied",
        () => "Use the address bar",
      ),
    );
    setTimeout(() => setOutcome(undefined), TOLD_FOR_MS);
  };
  return (
    <button type="button" class="button quiet" onClick={copy} aria-live="polite">
      <Icon name="link" />
      {outcome ?? "Copy link"}
    </button>
  );
}

export function Header({ children }: { children: ComponentChildren }): JSX.Element {
  return (
    <header class="masthead">
      <span class="brand">
        <Icon name="logo" />
        Stowage
      </span>
      {children}
      <button type="button" class="button quiet" onClick={switchTheme} aria-label="Switch between light and dark">
        <Icon name="theme" />
      </button>
    </header>
  );
}
